"""Settings of the PID controller."""

from typing import Annotated

from pydantic import Field

from gp_robust_control.settings.section import FROM_LIST, Section, setting

_Term = Annotated[float, Field(ge=0.0, le=100.0)]
Terms = Annotated[tuple[_Term, _Term, _Term], FROM_LIST]


class PidSettings(Section):
    """The geometric PID.

    Each row is the proportional, the derivative and the integral gain, from 0 to 100. The
    baseline's gains hold the heading. `gp-robust campaign --tune` derives the defaults.
    """

    tilt: Terms = setting((5.29, 4.65, 0.611), "SI", "x and y; it gives an acceleration.")
    thrust: Terms = setting((16.8, 3.41, 17.7), "SI", "Height, by thrust; it gives m/s².")
    climb: Terms = setting((8.83, 0.55, 0.00073), "SI", "Height, by climb rate; it gives m/s.")
