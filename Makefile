# Each target sets up what it needs in $(VENV). VENV= (empty) uses $(PYTHON) as it is.
PYTHON ?= python3
VENV ?= .venv
# The public recordings. Targets that need them fetch what is missing.
DATA ?= data
# standard, or open: nothing non-commercial. Left empty, $(VENV) keeps the one that it has.
EDITION ?=
ifneq ($(filter-out standard open,$(EDITION))$(word 2,$(EDITION)),)
$(error EDITION must be standard or open, not "$(EDITION)")
endif
ifneq ($(if $(VENV),,$(EDITION)$(filter open,$(MAKECMDGOALS))),)
$(error With VENV= nothing is installed. For the open edition, run: pip install ./editions/open)
endif
BIN := $(if $(VENV),$(VENV)/bin/,)
RUN := $(if $(VENV),$(BIN)python,$(PYTHON))
NETWORKS := site-memory spu-bert spu-bert-single led led-single venue-graph
needs = $(if $(VENV),set-up-$(1))

ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif
.PHONY: open wheel paper-b demo engines rtx ros bench results bench-ros jetson calibrate reproduce
.PHONY: test test-fast lint test-all test-robot test-jetpack test-ros ros-wheels check-aarch64 gpu-check
.PHONY: test-nav2 bench-nav2 nav2-workspace

demo: $(call needs,base)
	$(RUN) -m edge_pred demo $(if $(TRACKS),"$(TRACKS)")

# From then on, `make engines`, `make ros` and `make jetson` use the open edition too.
open:
	@$(PYTHON) scripts/set_up.py $(VENV) base open
	@$(RUN) -m edge_pred --version

# What a robot installs, into dist/. It is the open edition, unless EDITION=standard.
wheel:
	rm -f dist/edge_pred-*.whl
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist \
		$(if $(filter standard,$(EDITION)),.,./editions/open)
	@ls dist/edge_pred-*.whl

engines: $(call needs,base)
	$(RUN) -m edge_pred build $(MODEL) --recipe engines/recipe.toml --link engines \
		$(if $(TARGET),--target $(TARGET)) $(if $(PRECISION),--precision $(PRECISION))

# Not part of `engines`, because TensorRT-RTX has licence terms of its own.
rtx: $(call needs,rtx)

# Source ROS first. PYTHON must be the one that ROS was built for, which is the system's.
ROS_OUT ?= ros2_ws
ros:
	@command -v colcon >/dev/null && $(PYTHON) -c "import rclpy" || { echo "This needs colcon, \
	and a PYTHON that imports rclpy. Source /opt/ros/DISTRO/setup.bash, and leave any virtual \
	environment."; exit 1; }
	$(if $(VENV),@$(PYTHON) scripts/set_up.py $(VENV) ros $(EDITION))
	colcon --log-base "$(ROS_OUT)/log" build --base-paths ros2_ws/src \
		--build-base "$(ROS_OUT)/build" --install-base "$(ROS_OUT)/install" \
		--cmake-force-configure --cmake-args --no-warn-unused-cli -DBUILD_TESTING=OFF \
		"-DPython3_EXECUTABLE=$$($(PYTHON) -c 'import sys; print(sys.executable)')" \
		"-DEDGE_PRED_PYTHON=$$($(RUN) -c 'import sys; print(sys.executable)')"
	@test -e "$(ROS_OUT)/install/edge_pred_nav2/lib/libedge_pred_nav2.so" || echo "The MPPI critic \
	was left out, since the Nav2 of Humble or Jazzy is not installed. For it, install \
	ros-$${ROS_DISTRO:-DISTRO}-navigation2 and run this again."
	@echo "Now run: source $(ROS_OUT)/install/setup.bash"

bench: $(call needs,base)
	$(RUN) bench/latency.py --tracks "$(DATA)/jrdb-tracks/test"
	$(RUN) -m bench.page

# Writes docs/results.md and the README's table from bench/results. It measures nothing.
results: $(call needs,base)
	$(RUN) -m bench.page

# A precision that does not build must not stop the rest; the doctor names it.
jetson: $(call needs,base)
	-$(MAKE) engines
	-$(RUN) -m edge_pred doctor
	$(RUN) -c "from edge_pred import Predictor; Predictor.load(backend='tensorrt')"
	$(MAKE) bench

# The open model's ranges must come from open data.
CALIBRATED = $(or $(MODEL),$(NETWORKS) site-memory-open)
calibrate: $(call needs,train)
	$(if $(filter site-memory-open,$(CALIBRATED)),$(RUN) -m bench.training.open_recipe --data "$(DATA)")
	$(if $(filter-out site-memory-open,$(CALIBRATED)),\
		$(RUN) -m edge_pred data download jrdb-tracks --folder "$(DATA)")
	set -e; for model in $(filter-out site-memory-open,$(CALIBRATED)); do \
		$(RUN) -m edge_pred calibrate "$(DATA)/jrdb-tracks" --model $$model \
			--keep-radii --out edge_pred/weights/$$model --report calibration/$$model; done

# Retrains the shipped models into runs/. JRDB is the folder of its official labels.
reproduce: $(call needs,train)
	$(RUN) -m bench.training.reproduce --data "$(DATA)" $(if $(JRDB),--jrdb "$(JRDB)") \
		$(if $(ODOMETRY),--odometry "$(ODOMETRY)") $(if $(PRESET),--preset $(PRESET)) \
		$(if $(STEPS),--steps $(STEPS))

# The venue graph's experiments on Stanford Drone. SIT is a folder of SiT's recordings, to score too.
paper-b: $(call needs,train)
	$(RUN) -m bench.training.paper_b --data "$(DATA)" $(if $(SIT),--sit "$(SIT)") \
		$(if $(PRESET),--preset $(PRESET)) $(if $(STEPS),--steps $(STEPS))

test:
	$(MAKE) --jobs=3 --output-sync=target SIDE_BY_SIDE=1 lint test-all test-robot

test-robot:
	$(MAKE) SIDE_BY_SIDE= test-jetpack test-ros

CRITIC := ros2_ws/src/edge_pred_nav2
lint: $(call needs,dev)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	$(BIN)lint-imports
	$(BIN)clang-format --dry-run --Werror $(CRITIC)/src/* $(CRITIC)/include/*/*
	$(BIN)clang-tidy --quiet $(addprefix $(CRITIC)/include/edge_pred_nav2/,unseen.hpp walls.hpp) -- -std=c++17 -I$(CRITIC)/include

# The tests start many programs, which would each compile the package again.
test-%: export PYTHONDONTWRITEBYTECODE :=
# One thread a worker, since PyTorch's spin while they wait for a busy core. They yield to the ROS
# tests, which run in real time.
PYTEST := OMP_NUM_THREADS=1 nice $(RUN) -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal
test-all: $(call needs,dev)
	$(PYTEST)

# Every subject, but for the tests in tests/slow.txt.
test-fast: $(call needs,dev)
	$(PYTEST) -q -m "not slow"

# The robot's side again, as JetPack 6 has it: Python 3.10, NumPy 1, and no PyTorch.
PYTHON_310 ?= $(shell for found in python3.10 "$$(pyenv prefix 3.10 2>/dev/null)/bin/python"; do \
	"$$found" -c "" 2>/dev/null && echo "$$found" && break; done)
JETPACK_VENV := .venv-jetpack
test-jetpack:
ifeq ($(PYTHON_310),)
	@echo "Skipping the Python 3.10 tests: none is installed. Name one with PYTHON_310=PATH."
else
	"$(PYTHON_310)" scripts/set_up.py $(JETPACK_VENV) jetpack
	$(JETPACK_VENV)/bin/python -m pytest -q tests/core tests/tracking tests/features tests/artifacts \
		tests/backends tests/predictor tests/uncertainty tests/planning tests/intake tests/serving tests/publishing tests/replay tests/data/test_table.py \
		tests/memory tests/walls tests/venues tests/localisation tests/data/test_examples.py tests/cli/test_learn.py tests/cli/test_maps.py \
		tests/compiler/test_graphs.py tests/cli/test_verbs.py -k "not real"
endif

# The node on real rclpy and DDS, from wheels of Jazzy that need no ROS on the machine.
ROS_VENV := .venv-ros-test
IN_ROS := tests/ros/run $(ROS_VENV)
HAS_ROS_WHEELS = $(shell $(PYTHON) -c "import platform, sys; \
	print((sys.platform, platform.machine()) == ('linux', 'x86_64') and sys.version_info < (3, 15))")
test-ros:
ifeq ($(HAS_ROS_WHEELS),True)
	$(MAKE) ros-wheels
	$(IN_ROS) python -m pytest tests/ros/live
else
	@echo "Skipping the ROS tests: its wheels are for Linux on x86_64, and Python 3.10 to 3.14."
endif

bench-ros: ros-wheels
	$(IN_ROS) python -m bench.robot.node $(if $(MINUTES),--minutes $(MINUTES)) $(if $(STORE),--store)

ros-wheels:
	env -u PYTHONPATH $(PYTHON) scripts/set_up.py $(ROS_VENV) ros-test
	env -u PYTHONPATH $(ROS_VENV)/bin/python tests/ros/set_up.py
	$(IN_ROS) $(MAKE) ros VENV= PYTHON=python ROS_OUT=$(ROS_VENV)/ros2_ws

# The real controller_server of whichever Nav2 is sourced, with the node and a simulated robot.
NAV2_VENV := .venv-nav2-test
IN_NAV2 := tests/nav2/run $(NAV2_VENV)
HAS_NAV2 = $(wildcard $(addsuffix /share/nav2_mppi_controller,$(subst :, ,$(AMENT_PREFIX_PATH))))
NO_NAV2 := no Nav2 with MPPI is sourced. Install it, and source /opt/ros/DISTRO/setup.bash.
test-nav2:
ifeq ($(HAS_NAV2),)
	@echo "Skipping the Nav2 tests: $(NO_NAV2)"
else
	$(MAKE) nav2-workspace
	$(IN_NAV2) python -m pytest tests/nav2/live
endif

# TRACKS names recordings to drive through, in place of a generated crowd.
bench-nav2: nav2-workspace
	$(IN_NAV2) python -m bench.robot.nav2 $(if $(TRACKS),--tracks $(TRACKS)) \
		$(if $(DRIVES),--drives $(DRIVES))

nav2-workspace:
	@test -n "$(HAS_NAV2)" || { echo "This cannot run: $(NO_NAV2)"; exit 1; }
	$(PYTHON) scripts/set_up.py $(NAV2_VENV) nav2-test
	$(MAKE) ros VENV=$(NAV2_VENV) ROS_OUT=$(NAV2_VENV)/ros2_ws

# Resolves the base install for JetPack 6 from wheels alone, and installs nothing.
check-aarch64:
	"$(PYTHON_310)" scripts/set_up.py $(JETPACK_VENV) jetpack
	$(JETPACK_VENV)/bin/python -m pip install --dry-run --ignore-installed --only-binary :all: \
		--target $(JETPACK_VENV)/unused --python-version 3.10 --platform manylinux2014_aarch64 \
		$(foreach glibc,24 26 27 28 31 34 35,--platform manylinux_2_$(glibc)_aarch64) \
		".[cuda12,bags]" "numpy<2" "onnxruntime!=1.21.*,!=1.22.*" | tail -n 1 | grep "Would install"

# Builds, tests and times the default model on this GPU, and adds it to docs/results.md.
# MODEL names other shipped models, or is "all". With VENV= the package need not be installed.
gpu-check: $(call needs,gpu-check)
	PYTHONPATH="$(CURDIR)$${PYTHONPATH:+:$$PYTHONPATH}" \
		$(RUN) bench/gpu_check.py $(MODEL) --tracks "$(DATA)/jrdb-tracks/test"

# Quick if nothing has changed.
set-up-%:
	@$(PYTHON) scripts/set_up.py $(VENV) $* $(EDITION)
