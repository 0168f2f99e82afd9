"""Reading and running the examples of a page of the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(text, *languages):
    """`console` blocks need a vehicle, a real ROS or make, and are left out."""
    found = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    return [(language, code) for language, code in found if language in languages]


def run_examples(text, folder):
    """Run them in order, in `folder`.

    A block that starts with `# NAME.py` is saved as that file.
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks(text, "sh", "python"):
        if named := re.match(r"# (\w+\.py)\n", code):
            (folder / named[1]).write_text(code)
        runner = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
        done = subprocess.run(
            [*runner, code],
            cwd=folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        assert done.stdout or named
        assert "has taken over" not in done.stderr
