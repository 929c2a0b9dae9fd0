# The steps of docs/ros.md, "Install", in an image. No image has been built from this file yet.
# Run `make wheel` first. BASE is any image with Humble or Jazzy, colcon and /ros_entrypoint.sh.
ARG BASE=ros:humble-ros-base
FROM ${BASE}

# On JetPack 6, "ros,cuda12".
ARG EXTRAS=ros
# Your tracker's messages, and Nav2 if the critic is to be built.
ARG APT_PACKAGES=""
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv ${APT_PACKAGES} \
    && rm -rf /var/lib/apt/lists/*

ENV PIP_NO_CACHE_DIR=1
WORKDIR /root
COPY dist/edge_pred-*.whl ./
RUN python3 -m venv --system-site-packages ~/edge-pred-env \
    && ~/edge-pred-env/bin/pip install "$(ls edge_pred-*.whl)[${EXTRAS}]" \
    && ~/edge-pred-env/bin/edge-pred ros-packages ~/ros_ws/src

WORKDIR /root/ros_ws
RUN /ros_entrypoint.sh colcon build

ENTRYPOINT ["/ros_entrypoint.sh", "bash", "-c", "source ~/ros_ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "edge_pred_ros", "predictor.launch.py"]
