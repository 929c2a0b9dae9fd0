"""Turn this environment into a ROS 2 installation, and build what its wheels lack.

Run it with the Python of a virtual environment that has edge-pred, as `make test-ros` does.
"""

import hashlib
import os
import re
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

from edge_pred.ros.intake.layouts import LAYOUTS

PREFIX = Path(sys.prefix)
WHEELS = Path(__file__).with_name("wheels.txt")
PACKAGES = ("vision_msgs", "yolo_msgs", "zed_msgs", "people_msgs", "autoware_perception_msgs")
PREDICTED = "autoware_perception_msgs/msg/Predicted"
MESSAGES = {name: text for name, text in LAYOUTS.items() if name.startswith(PACKAGES)} | {
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms\n",
    "nav2_msgs/msg/CostmapFilterInfo": "std_msgs/Header header\nuint8 type\n"
    "string filter_mask_topic\nfloat32 base\nfloat32 multiplier\n",
    "nav2_msgs/msg/SpeedLimit": "std_msgs/Header header\nbool percentage\nfloat64 speed_limit\n",
    f"{PREDICTED}Objects": "std_msgs/Header header\nPredictedObject[] objects\n",
    f"{PREDICTED}Object": "unique_identifier_msgs/UUID object_id\nfloat32 existence_probability\n"
    "ObjectClassification[] classification\nPredictedObjectKinematics kinematics\nShape shape\n",
    f"{PREDICTED}ObjectKinematics": "geometry_msgs/PoseWithCovariance initial_pose_with_covariance"
    "\ngeometry_msgs/TwistWithCovariance initial_twist_with_covariance\n"
    "geometry_msgs/AccelWithCovariance initial_acceleration_with_covariance\n"
    "PredictedPath[] predicted_paths\n",
    f"{PREDICTED}Path": "geometry_msgs/Pose[] path\nbuiltin_interfaces/Duration time_step\n"
    "float32 confidence\n",
}
MADE_UP = runpy.run_path(Path(__file__).parents[1] / "made_up_layouts.py")
MESSAGES |= MADE_UP["as_files"](MADE_UP["ACME"])
CMAKE = """cmake_minimum_required(VERSION 3.12)
project({name})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
{found}
rosidl_generate_interfaces({name} {files} DEPENDENCIES {needs})
ament_package()
"""
PACKAGE = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>A stand-in</description><license>Apache-2.0</license>
<maintainer email="maintainers@edge-pred.invalid">The edge-pred maintainers</maintainer>
<member_of_group>rosidl_interface_packages</member_of_group>
<export><build_type>ament_cmake</build_type></export></package>
"""


def install_wheels():
    import numpy as np

    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "-r", WHEELS], check=True)
    # They name the header folders of the machine that built them.
    for path in (PREFIX / "share").rglob("*.cmake"):
        if "/opt/python/" in (text := path.read_text()):
            text = re.sub(r'/opt/python/[^;"]*numpy[^;"]*', np.get_include(), text)
            path.write_text(re.sub(r'/opt/python/[^;"]*', sysconfig.get_path("include"), text))


def write_interfaces(folder):
    for name in {name.split("/")[0] for name in MESSAGES}:
        own = {key: text for key, text in MESSAGES.items() if key.startswith(f"{name}/")}
        (folder / name / "msg").mkdir(parents=True, exist_ok=True)
        for key, text in own.items():
            (folder / f"{key}.msg").write_text(text)
        needs = sorted(set(re.findall(r"(\w+)/", "".join(own.values()))))
        (folder / name / "CMakeLists.txt").write_text(
            CMAKE.format(
                name=name,
                found="\n".join(f"find_package({need} REQUIRED)" for need in needs),
                files=" ".join(f"{key.partition('/')[2]}.msg" for key in own),
                needs=" ".join(needs),
            )
        )
        (folder / name / "package.xml").write_text(PACKAGE.format(name=name))


def main():
    stamp = PREFIX / ".ready-wheels"
    state = hashlib.sha256(WHEELS.read_bytes() + Path(__file__).read_bytes()).hexdigest()
    if stamp.is_file() and stamp.read_text() == (state + str(MESSAGES)):
        return
    print(f"Installing ROS 2 into {PREFIX} ...", flush=True)
    install_wheels()
    write_interfaces(PREFIX / "interfaces" / "src")
    environment = os.environ | dict.fromkeys(("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"), sys.prefix)
    command = [PREFIX / "bin" / "colcon", "build", "--merge-install", "--cmake-args"]
    command += [f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
    built = subprocess.run(command, cwd=PREFIX / "interfaces", env=environment, capture_output=True)
    if built.returncode:
        sys.exit((built.stdout + built.stderr).decode())
    stamp.write_text(state + str(MESSAGES))


if __name__ == "__main__":
    main()
