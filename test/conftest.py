import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """A retry would hide a stop or a landing that fails now and then."""
    for item in items:
        if item.get_closest_marker("flaky") and "timing" not in item.name:
            raise pytest.UsageError(f"{item.nodeid}: only a test of wall-clock timing may retry")


@pytest.fixture(scope="session")
def shared():
    """The public flights and bags, which are kept beside the checkout."""
    folder = Path(os.environ.get("GP_ROBUST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "flights").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"the public data is not in {folder}; set GP_ROBUST_DATA to its folder")
    return folder
