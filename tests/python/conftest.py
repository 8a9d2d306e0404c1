"""What the package's tests share. run.sh puts the package and the build's command within reach."""

from pathlib import Path

import pytest
from gpuprof import _command


@pytest.fixture(scope="session")
def source():
    """The checkout."""
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build():
    """The build folder."""
    return _command.prefix()
