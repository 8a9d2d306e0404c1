"""Draws the samples that gpu.py wrote. Usage: plot.py SAMPLES.json OUT.svg"""

import json
import pathlib
import sys

import matplotlib.pyplot as pyplot
from gpu import added, half_spread, loop_tracers

TITLES = {"launch": "launch", "graph": "graph kernel", "threads": "launch, 4 threads"}

samples = json.loads(pathlib.Path(sys.argv[1]).read_text())
names = loop_tracers(samples)
pyplot.rcParams["svg.fonttype"] = "none"
figure, axes = pyplot.subplots(1, len(TITLES), sharey=True, figsize=(9, 3.6), layout="constrained")
colors = ["#1f6fb5" if "gpuprof" in n else "#bbbbbb" if "floor" in n else "#d08a3c" for n in names]
for panel, (loop, title) in zip(axes, TITLES.items()):
    spreads = [half_spread(samples[name][loop]) for name in names]
    panel.barh(names, [added(samples, name, loop) for name in names], xerr=spreads, color=colors)
    panel.set_xlabel(f"ns added per {title}")
axes[0].invert_yaxis()
figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})
