"""Fixtures for the Python tests of release 0.1."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def release():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def program(release):
    return Path(os.environ.get("PPL_PROGRAM", release.parents[2] / "build" / "ppl")).resolve()


@pytest.fixture
def cli(program, tmp_path):
    """Runs the program in `tmp_path`, checks its exit status, and returns the finished process."""

    def run(*arguments, status=0):
        done = subprocess.run(
            [program, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def houses(release):
    """The posterior is Normal(2, 1 / 2) for Cook, and Normal(3, sqrt(1 / 2)) for Lake."""
    return release / "specs" / "houses.toml"
