"""Prints docs/config.md from the schema: `python -m gp_robust_control.settings.reference`."""

import json
from inspect import getdoc
from typing import Any

from gp_robust_control.settings.kinds import kinds
from gp_robust_control.settings.loader import load_config

_INTRODUCTION = """\
# Config reference

<!-- Generated: python -m gp_robust_control.settings.reference > docs/config.md -->

A config is a ROS parameter file of at most 100 kB. Give only the keys that you change; the rest
come from the shipped config of its `vehicle.kind`. An unknown key, a wrong type or a value out of
range is refused by name. Where two defaults are shown, the second is the AR.Drone's.

```yaml
/**:
  ros__parameters:
    vehicle: {name: cf1, kind: crazyflie, mass: 0.034}
    limits: {tilt: 0.35}
```
"""

_CUSTOM = """\
## `custom`

Any keys that you like, for [your own controller](extending.md). It reads them from the dict
`config.custom`.
"""


def _allowed(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "minimum" not in schema:
        return ""
    most = f"to {schema['maximum']:g}" if "maximum" in schema else "or more"
    return f"{schema['minimum']:g} {most}"


def page() -> str:
    """The reference, in Markdown."""
    shipped = [load_config(kind) for kind in kinds()]
    lines = [_INTRODUCTION]
    for section, settings in shipped[0]:
        if section == "custom":
            continue
        lines += [f"## `{section}`\n", f"{getdoc(settings)}\n"]
        lines += ["| key | default | unit | allowed | meaning |", "|---|---|---|---|---|"]
        for key, schema in settings.model_json_schema()["properties"].items():
            values = (json.dumps(getattr(getattr(config, section), key)) for config in shipped)
            default = "; ".join(f"`{value}`" for value in dict.fromkeys(values))
            cells = (f"`{key}`", default, schema["unit"], _allowed(schema), schema["description"])
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join([*lines, _CUSTOM])


if __name__ == "__main__":
    print(page(), end="")
