"""Runs the built command for the tests."""

import os
import subprocess
from pathlib import Path

import pytest

PROGRAM = os.environ.get("ROCCV", str(Path(__file__).parent.parent / "build" / "roccv"))


def run_roccv(*arguments, status=0, **options):
    """Runs roccv and checks its exit status, unless that is None. Its output comes back as text."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="surrogateescape",
        check=False,
        **options,
    )
    assert status in (None, done.returncode), f"status {done.returncode}\n{done.stderr}"
    return done


@pytest.fixture(scope="session")
def roccv():
    return run_roccv


@pytest.fixture(scope="session")
def test_data():
    """The folder of public test files, which are other people's and so not in the repository."""
    if "ROCCV_TEST_DATA" not in os.environ:
        pytest.skip("ROCCV_TEST_DATA is not set")
    return Path(os.environ["ROCCV_TEST_DATA"])
