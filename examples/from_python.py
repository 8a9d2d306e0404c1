"""Records a step, prints its summary and checks it. Install the wheel first: see docs/python.md."""

import sys

import gpuprof


def step() -> None:
    """Launch CUDA work here, with any framework."""


with gpuprof.profile() as p:
    with gpuprof.range("step"):
        step()
print(p.summary())
p.save("from_python.gpuprof")

verdict = p.check('Syncs().In("step").Count() == 0')
print(verdict)
if not verdict.passed:
    sys.exit(1)
