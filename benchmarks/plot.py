"""Draws the results that gpu.py saved. Usage: plot.py RESULTS-FOLDER OUT.svg"""

import pathlib
import statistics
import sys

import matplotlib.pyplot as pyplot
from table import LOOPS, PEERS, Results, half_spread

TITLES = {
    "step": "% added to a transformer step",
    "sync": "% added to a solver's step",
    "launch": "ns added to a launch",
}


def color_of(tracer: str) -> str:
    if tracer == "gpuprof":
        return "#1f6fb5"
    return "#d08a3c" if tracer in PEERS else "#bbbbbb"


results = Results([pathlib.Path(sys.argv[1])])
pyplot.rcParams["svg.fonttype"] = "none"
figure, axes = pyplot.subplots(1, len(TITLES), figsize=(10, 3), layout="constrained")
for panel, (loop, title) in zip(axes, TITLES.items(), strict=True):
    keys = [key for key in results.keys_of(LOOPS[loop]) if key.tracer != "none"]
    costs = [results.costs(loop, key.tracer, key.order, "recording") for key in keys]
    panel.barh(
        [f"{key.tracer}, {key.order}" if loop == "launch" else key.tracer for key in keys],
        [statistics.median(values) for values in costs],
        xerr=[half_spread(values) for values in costs],
        color=[color_of(key.tracer) for key in keys],
    )
    panel.set_xlabel(title)
    panel.invert_yaxis()
figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})
