# Each target sets up what it needs in $(VENV). ARGS go to `gp-robust demo` or to pytest.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# ROS comes from the shell if one is sourced, else from PyPI. The two crash when mixed.
ifdef ROS_DISTRO
  ROS := sourced
  EXTRAS := crazyflie,gpy,test,colcon
else
  ROS := wheels
  EXTRAS := crazyflie,gpy,test,kilted
endif
READY := $(VENV)/.ready-$(ROS)
OTHER_ROS := $(filter-out $(VENV)/.ros-$(ROS),$(wildcard $(VENV)/.ros-*))
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

export OMP_NUM_THREADS := 1
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export GZ_IP := 127.0.0.1

.PHONY: demo gazebo test lint setup

demo: setup
	$(BIN)/gp-robust demo $(ARGS)

gazebo: setup gazebo-install
	$(BIN)/gp-robust demo --backend gazebo $(ARGS)

test: setup
	$(BIN)/python -m pytest -q -n 2 -m "not realtime" $(ARGS)
	$(BIN)/python -m pytest -q -m realtime $(ARGS)

lint: $(READY)-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

setup: $(READY)

$(READY): setup.py constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: set PYTHON" if sys.version_info < (3, 11) else 0)'
	@echo "Setting up $(VENV). The first time takes a minute or two."
	$(PYTHON) -m venv $(if $(OTHER_ROS),--clear) $(VENV)
	@touch $(VENV)/COLCON_IGNORE $(VENV)/.ros-$(ROS)
	$(INSTALL) --editable ".[$(EXTRAS)]"
	@touch $@

$(READY)-lint: $(READY)
	$(INSTALL) --editable ".[lint]"
	@touch $@

include gazebo.mk
