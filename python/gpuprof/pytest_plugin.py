"""The pytest plug-in, which the wheel registers.

    def test_step(gpu_profiler):
        with gpu_profiler.profile() as p:
            with gpuprof.range("step"):
                train_step()
        gpu_profiler.check(p, 'Syncs().In("step").Count() == 0')
        gpu_profiler.check_baseline(p)

A test that takes the fixture, or has the mark `gpuprof`, is skipped where there is no GPU.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import _environment, _library, _verdict
from ._profile import Profile, Snapshot, profile, profile_counters
from ._trace import Trace
from ._verdict import Verdict

# The running test's verdicts that did not pass, until its report is made. Not in pytest's stash:
# every pytest loads this module, also one too old to have that.
_unpassed: list[tuple[Verdict, Trace]] = []

_DIAGNOSE = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
library.gpuprof_last_error.restype = ctypes.c_char_p
code = library.gpuprof_diagnose()
sys.stdout.buffer.write(library.gpuprof_last_error())
sys.exit(code)
"""


class GpuProfiler:
    """The `gpu_profiler` fixture. Its checks fail the test unless they pass."""

    profile = staticmethod(profile)
    profile_counters = staticmethod(profile_counters)

    def __init__(self, test: pytest.Item) -> None:
        self._test = test
        self._has_own_baseline = False

    def check(self, trace: Trace, *expectations: str, **narrowing: Any) -> None:
        """As Trace.check."""
        __tracebackhide__ = True
        _require(trace.check(*expectations, **narrowing))

    def check_baseline(self, trace: Trace, name: str | None = None, **narrowing: Any) -> None:
        """Compares with NAME.baseline, beside the test or in GPUPROF_BASELINE_DIR.

        By default the name is the test's own.
        """
        __tracebackhide__ = True
        if name is None:
            if self._has_own_baseline:
                pytest.fail("A test's second baseline needs a name, or it would replace the first.")
            self._has_own_baseline = True
            # Without its folder, which depends on where pytest takes its root to be.
            name = _file_name(f"{self._test.path.name}::{self._test.nodeid.partition('::')[2]}")
        folder = Path(os.environ.get("GPUPROF_BASELINE_DIR") or self._test.path.parent)
        update = self._test.config.getoption("gpuprof_update_baselines")
        _require(trace.check_baseline(folder / f"{name}.baseline", update=update, **narrowing))


def _require(verdict: Verdict) -> None:
    __tracebackhide__ = True
    if not verdict.passed:
        pytest.fail(verdict.explanation)


def _file_name(test_id: str) -> str:
    """As test_model.TestStep.test_launches-8, with a digest if the id had to lose something."""
    name = re.sub(r"\[(.*)\]$", r"-\1", test_id.replace(".py::", ".", 1).replace("::", "."))
    plain = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:150]
    if plain == name:
        return name
    return f"{plain}-{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:8]}"


@functools.cache
def _why_no_gpu() -> str | None:
    """Other faults, such as a missing CUPTI, skip no test: they make its checks inconclusive."""
    library = _environment.library_path()
    if library is None:
        return "This gpuprof was built without the recorder."
    # In a process of its own, since it initializes CUDA, after which tests could not fork.
    words = [sys.executable, "-I", "-c", _DIAGNOSE, str(library)]
    done = subprocess.run(words, capture_output=True, errors="replace", check=False)
    return done.stdout.strip() if done.returncode == _library.NO_DRIVER else None


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gpuprof")
    group.addoption(
        "--gpuprof-update-baselines",
        action="store_true",
        help="write baselines instead of comparing, as GPUPROF_UPDATE_BASELINE=1 does",
    )
    group.addoption(
        "--gpuprof-require-gpu",
        action="store_true",
        help="fail instead of skipping where there is no GPU, as GPUPROF_REQUIRE_GPU=1 does",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gpuprof: skip the test where there is no GPU")


# Here and not in the fixture, since the test's other fixtures may need the GPU first.
def pytest_runtest_setup(item: pytest.Item) -> None:
    takes_fixture = "gpu_profiler" in getattr(item, "fixturenames", ())
    if not takes_fixture and item.get_closest_marker("gpuprof") is None:
        return
    reason = _why_no_gpu()
    if reason is None:
        return
    required_by_variable = os.environ.get("GPUPROF_REQUIRE_GPU", "") not in ("", "0")
    if required_by_variable or item.config.getoption("gpuprof_require_gpu"):
        pytest.fail(f"A GPU is required. {reason}", pytrace=False)
    pytest.skip(reason)


@pytest.fixture
def gpu_profiler(request: pytest.FixtureRequest) -> GpuProfiler:
    """Records and checks GPU work. The test is skipped where there is no GPU."""
    return GpuProfiler(request.node)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call() -> Generator[None, Any, None]:
    def note(verdict: Verdict, trace: Trace) -> None:
        if not verdict.passed:
            _unpassed.append((verdict, trace))

    _verdict.listeners.append(note)
    yield
    _verdict.listeners.remove(note)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Adds the evidence to a failure, since a plain `assert` shows only a line of a verdict."""
    report = (yield).get_result()
    if report.failed and _unpassed:
        said = str(report.longrepr)
        verdicts = [verdict for verdict, _ in _unpassed]
        lines = [v.explanation for v in verdicts if not _is_quoted(v.explanation, said)]
        lines.append(_keep(_unpassed[-1][1], item))
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("gpuprof", "\n".join(lines))
        else:
            report.sections.append(("gpuprof", "\n".join(lines)))
    _unpassed.clear()


def _is_quoted(text: str, report: str) -> bool:
    """pytest puts a mark before each line."""
    return all(line in report for line in text.splitlines())


def _keep(trace: Trace, test: pytest.Item) -> str:
    """Saves a live recording, which would vanish with the test. Returns where the trace is."""
    paths = trace.paths
    cache = getattr(test.config, "cache", None)
    if isinstance(trace, (Profile, Snapshot)):
        if cache is None:
            return "Its trace is not kept, since pytest's cache is off."
        try:
            kept = cache.mkdir("gpuprof") / f"{_file_name(test.nodeid)}.gpuprof"
            shutil.copy(paths[0], kept)
        except OSError as error:
            return f"Its trace could not be kept: {error}"
        paths = (str(kept),)
    return f"To see its trace: gpuprof stats {shlex.join(paths)}"
