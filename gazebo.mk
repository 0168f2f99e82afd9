# `make gazebo-install` puts Gazebo Harmonic into .gazebo/, unless one is there or on the system.

CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
# With an older SQLite, the physics plugin does not load.
GAZEBO_PACKAGES ?= gz-sim8 gz-math7-python 'sqlite>=3.52'

.PHONY: gazebo-install
gazebo-install:
	@for python in "$$GP_ROBUST_GAZEBO_PYTHON" .gazebo/bin/python /usr/bin/python3; do \
	  "$$python" gp_robust_control/vehicles/gazebo_server.py 2>/dev/null && exit 0; \
	done; \
	if [ -z "$(CONDA)" ]; then \
	  echo "Gazebo is missing. Install micromamba, mamba or conda and run this again," \
	    "or install Gazebo with its Python bindings (docs/gazebo.md)." >&2; \
	  exit 1; \
	fi; \
	echo "Installing Gazebo from conda-forge into .gazebo/ (3 GB)"; \
	rm -rf .gazebo && \
	"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.gazebo" \
	  --override-channels --channel conda-forge $(GAZEBO_PACKAGES) && \
	touch .gazebo/COLCON_IGNORE
