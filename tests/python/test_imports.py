"""The tables of other tools' files, against Python's own reading of them.

GPUPROF_IMPORT_SAMPLES may name a folder with more *.json.gz and *.nvvp files.
"""

import collections
import csv
import decimal
import gzip
import io
import json
import os
import re
import sqlite3
import subprocess
from pathlib import Path

import gpuprof
import pytest

DATA = Path(__file__).resolve().parents[1] / "data/imports"
FOLDERS = [DATA, *map(Path, filter(None, [os.environ.get("GPUPROF_IMPORT_SAMPLES")]))]


def samples(*patterns):
    return [path for folder in FOLDERS for pattern in patterns for path in folder.rglob(pattern)]


def rows(path, report):
    words = ["gpuprof", "stats", path, "-r", f"{report}:rows=-1", "-f", "csv"]
    printed = subprocess.run(words, check=True, capture_output=True, text=True).stdout
    return list(csv.DictReader(io.StringIO(printed)))


def totals(path, report, name, count):
    return {row[name]: (int(row[count]), int(row["Total Time (ns)"])) for row in rows(path, report)}


def spans(path, *categories):
    """Each is a name, a start and an end in nanoseconds, and the event."""
    with (gzip.open if path.suffix == ".gz" else open)(path) as file:
        events = json.load(file, parse_float=decimal.Decimal)["traceEvents"]
    return [
        (event["name"], int(event["ts"] * 1000), int((event["ts"] + event["dur"]) * 1000), event)
        for event in events
        if event["ph"] == "X" and event["cat"].lower() in categories
    ]


def add_up(records):
    times = collections.defaultdict(list)
    for name, start, end, *_ in records:
        times[name].append(end - start)
    return {name: (len(each), sum(each)) for name, each in times.items()}


@pytest.mark.parametrize("path", samples("*.json.gz", "*.json"), ids=lambda path: path.name)
def test_kernels_calls_ranges_and_copies_of_torch_profiler(path):
    assert totals(path, "cuda_gpu_kern_sum", "Name", "Instances") == add_up(spans(path, "kernel"))
    assert totals(path, "cuda_api_sum", "Name", "Num Calls") == add_up(
        spans(path, "cuda_runtime", "cuda_driver", "runtime")
    )
    ranges = add_up(spans(path, "cpu_op", "user_annotation", "operator"))
    assert totals(path, "nvtx_sum", "Range", "Instances") == {
        f":{name}": total for name, total in ranges.items()
    }
    size = sum(event["args"]["bytes"] for *_, event in spans(path, "gpu_memcpy", "memcpy"))
    subprocess.run(["gpuprof", "check", path, "-e", f"Copies().Bytes() == {size}"], check=True)


@pytest.mark.parametrize("path", samples("*.json.gz", "*.json"), ids=lambda path: path.name)
def test_the_time_of_collectives_and_what_compute_hides(path):
    kernels = spans(path, "kernel")
    collectives = [(start, end) for name, start, end, _ in kernels if name.startswith("nccl")]
    compute = sorted((start, end) for name, start, end, _ in kernels if not name.startswith("nccl"))
    hidden = 0
    for reached, end in collectives:
        for start, stop in compute:
            hidden += max(0, min(stop, end) - max(start, reached))
            reached = max(reached, min(stop, end))
    table = rows(path, "collective_sum")
    assert sum(int(row["Count"]) for row in table) == len(collectives)
    assert sum(int(row["Total Time (ns)"]) for row in table) == sum(b - a for a, b in collectives)
    assert sum(int(row["Hidden Time (ns)"]) for row in table) == hidden


def test_what_torch_profiler_leaves_out_is_no_zero_in_the_columns():
    path = DATA / "torch.json.gz"
    trace = gpuprof.load(path)
    assert trace.to_arrow("calls")["result"].null_count == len(spans(path, "cuda_runtime"))
    with pytest.raises(gpuprof.Error, match="enable_cuda_sync_events"):
        trace.to_pandas("syncs")


def callback_names(api):
    """By number, from CUPTI's own header."""
    header = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), f"include/cupti_{api}_cbid.h")
    if not header.exists():
        pytest.skip(f"There is no {header}.")
    found = re.findall(r"_TRACE_CBID_(_*cu\w+)\s*=\s*(\d+)", header.read_text())
    return {int(number): re.sub(r"_v\d{4,}$", "", name) for name, number in found}


@pytest.mark.parametrize("path", samples("*.nvvp", "*.sql"), ids=lambda path: path.name)
def test_kernels_and_calls_of_nvprof(path, tmp_path):
    if path.suffix == ".sql":
        script, path = path.read_text(), tmp_path / "run.nvvp"
        sqlite3.connect(path).executescript(script)
    database = sqlite3.connect(f"file:{path}?immutable=1", uri=True)
    kernels = [
        row
        for table in ("KERNEL", "CONCURRENT_KERNEL")
        for row in database.execute(
            f"SELECT value, start, end FROM CUPTI_ACTIVITY_KIND_{table} AS kernel "
            "JOIN StringTable ON StringTable._id_ = kernel.name"
        )
    ]
    assert totals(path, "cuda_gpu_kern_sum:mangled", "Name", "Instances") == add_up(kernels)
    calls = []
    for api in ("runtime", "driver"):
        names = callback_names(api)
        query = f"SELECT cbid, start, end FROM CUPTI_ACTIVITY_KIND_{api}"
        for number, start, end in database.execute(query):
            calls.append((names.get(number, f"{api} call {number}"), start, end))
    assert totals(path, "cuda_api_sum", "Name", "Num Calls") == add_up(calls)
