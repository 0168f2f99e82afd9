"""Putting the control loop ahead of other work, as far as the user may ask for that."""

import os
from contextlib import suppress

REAL_TIME_PRIORITY = 10
"""Of 99: below the kernel's interrupt threads, which bring the poses."""


def prioritize(niceness: int, *, real_time: bool = False) -> None:
    """Set it for this thread and those that it starts.

    A `real_time` thread is never kept waiting by an ordinary one. That is granted only beside a
    second core, so that a controller that hangs cannot starve the bridge's watchdog.
    """
    with suppress(PermissionError):
        os.nice(niceness)
        if real_time and hasattr(os, "sched_setscheduler") and len(os.sched_getaffinity(0)) > 1:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(REAL_TIME_PRIORITY))
