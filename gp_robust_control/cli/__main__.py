"""`python -m gp_robust_control.cli`."""

import sys

from gp_robust_control.cli import main

sys.exit(main())
