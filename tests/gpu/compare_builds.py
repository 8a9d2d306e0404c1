"""Runs the same workloads under two builds' `gpuprof run`, and compares their records by name.

Usage: compare_builds.py OTHER-GPUPROF [WORKLOAD...]
The traces are left in the current folder. The exit status is 1 if anything differs.
"""

import collections
import concurrent.futures
import json
import subprocess
import sys

from frameworks import GPUPROF, WORKLOAD, output
from workloads import BUNDLE

WORKLOADS = ("annotated", "loops", "waits", "resnet", "cublas")
# What tells records apart, and does not change from run to run.
FIELDS = ("type", "name", "result", "direction", "memory", "state")


def count_records(gpuprof, workload, trace):
    native = [str(BUNDLE / "bin/example_annotated")]
    program = native if workload == "annotated" else [*WORKLOAD, workload]
    output(gpuprof, "run", "-q", "--overwrite", "-o", trace, "--", *program)
    # One reader for both, so that only the recorders differ.
    records = map(json.loads, output(GPUPROF, "dump", trace).splitlines())
    return collections.Counter(
        " ".join(str(record[field]) for field in FIELDS if field in record) for record in records
    )


def report(workload, own, other):
    different = sorted(key for key in {*own, *other} if own[key] != other[key])
    calls = sum(count for key, count in own.items() if key.startswith("call "))
    print(f"{'DIFFERENT' if different else 'same'}: {workload}, with {calls} calls ", end="")
    print(f"among {sum(own.values())} records of {len(own)} names")
    for key in different:
        print(f"  {own[key]} here, {other[key]} in the other build: {key[:150]}")
    return calls > 0 and not different


def main(other_gpuprof, *workloads):
    agree = True
    with concurrent.futures.ThreadPoolExecutor(max_workers=10) as pool:
        runs = {
            workload: [
                pool.submit(count_records, gpuprof, workload, f"{workload}-{build}.gpuprof")
                for build, gpuprof in (("own", GPUPROF), ("other", other_gpuprof))
            ]
            for workload in workloads or WORKLOADS
        }
        for workload, pair in runs.items():
            try:
                agree &= report(workload, *(run.result() for run in pair))
            except subprocess.CalledProcessError as failure:
                print(f"FAILED: {workload}: {failure}")
                agree = False
    return agree


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(0 if main(*sys.argv[1:]) else 1)
