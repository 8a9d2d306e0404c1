"""The answer to a check, as `gpuprof check` gives it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

from . import _command, _html
from ._errors import Error

if TYPE_CHECKING:
    from ._trace import Trace

Outcome = Literal["passed", "failed", "inconclusive"]

_OUTCOMES: dict[int, Outcome] = {0: "passed", 1: "failed", 3: "inconclusive"}
_MISTAKE = 2


@dataclasses.dataclass(frozen=True, repr=False)
class Verdict:
    """Exactly one of passed, failed and inconclusive holds. Only one that passed is true."""

    outcome: Outcome
    explanation: str
    """Each expectation, its measured value, and the work or the gap in coverage behind it."""

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def failed(self) -> bool:
        return self.outcome == "failed"

    @property
    def inconclusive(self) -> bool:
        """The trace cannot decide it, as when records are missing."""
        return self.outcome == "inconclusive"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.explanation

    def __repr__(self) -> str:
        first_line = self.explanation.partition("\n")[0]
        return f"<gpuprof.Verdict {self.outcome}: {first_line}>"

    def _repr_html_(self) -> str:
        return _html.preformatted(self.explanation)


# Each hears of every verdict and its trace. The pytest plug-in finds a failure's evidence so.
listeners: list[Callable[[Verdict, Trace], None]] = []


def judge(trace: Trace, flags: Sequence[str]) -> Verdict:
    done = _command.run(["check", *trace.paths, *flags], accept={*_OUTCOMES, _MISTAKE})
    if done.returncode == _MISTAKE:
        # One that only the trace reveals, such as a range that never occurred, is on stdout.
        raise Error((done.stdout + done.stderr.removeprefix("gpuprof: ")).strip())
    verdict = Verdict(_OUTCOMES[done.returncode], done.stdout.rstrip())
    for listener in listeners:
        listener(verdict, trace)
    return verdict
