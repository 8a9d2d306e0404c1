"""The job that write_job.cc writes, and what its tables must hold, worked out from that source."""

import collections
import json
import subprocess

from gpuprof import _command

ORIGIN_NS = 1_700_000_000_000_000_000


def write(folder, ranks, steps):
    folder.mkdir()
    program = _command.prefix() / "bin/write_job"
    subprocess.run([program, folder, str(ranks), str(steps)], check=True)
    return folder


def cut(path):
    """Takes the last tenth off a trace, as a full disk would."""
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 9 // 10])


def kernels(ranks, steps):
    """Each kernel's rank, name, range path and duration."""
    for rank in range(ranks):
        yield rank, "warm_up", (), 1000
        for step in range(steps):
            for i in range(10):
                path = ("step", "forward" if i < 6 else "backward")
                yield rank, f"layer{i % 5}", path, 1000 * (i + 1) + rank + step % 7


def kernel_totals(ranks, steps, key):
    """The count and the summed time of the kernels, by "rank", "name" or "range_path"."""
    index = ["rank", "name", "range_path"].index(key)
    durations = collections.defaultdict(list)
    for kernel in kernels(ranks, steps):
        durations[kernel[index]].append(kernel[-1])
    return {group: (len(times), sum(times)) for group, times in durations.items()}


def stats(path, report):
    """The rows of `gpuprof stats`."""
    printed = _command.run(["stats", str(path), "-f", "json", "-r", f"{report}:rows=-1"]).stdout
    return json.loads(printed)["tables"][0]["rows"]


def stats_totals(path, report, key="Name", count="Instances", total="Total Time (ns)"):
    return {row[key]: (row[count], row[total]) for row in stats(path, report)}
