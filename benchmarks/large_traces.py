"""Times the summary of traces that are larger than memory, and of one second out of them.

Usage: large_traces.py BIN-FOLDER [RECORDS]

It runs at a tenth of RECORDS (a billion) and at all of them, and needs 3 bytes of disk for each.
"""

import dataclasses
import os
import subprocess
import sys
import tempfile
import time

RECORDS_PER_SECOND = 1_000_000  # of bench_generate's trace
READ_LIMIT = "2GiB"


@dataclasses.dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s, {self.cpu_s:.2f} CPU s, {self.peak_bytes / 2**20:.0f} MiB"


def measure(*command: str) -> Cost:
    begin = time.perf_counter()
    environment = {**os.environ, "GPUPROF_READ_LIMIT": READ_LIMIT}
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status != 0:
        sys.exit(f"{command} failed")
    wall_s = time.perf_counter() - begin
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def report(programs: str, records: int, trace: str) -> None:
    writing = measure(f"{programs}/bench_generate", str(records), trace)
    print(f"{records:,} records, {os.path.getsize(trace):,} bytes, written in {writing}")
    stats = (f"{programs}/gpuprof", "stats", trace)
    whole = measure(*stats)
    print(f"  summary: {whole}, {1e9 * whole.cpu_s / records:.0f} CPU ns a record")
    middle_s = records // RECORDS_PER_SECOND // 2
    second = measure(*stats, "--time", f"{middle_s}s/{middle_s + 1}s")
    print(f"  one second: {second}, 1/{whole.cpu_s / second.cpu_s:.0f} of the CPU time", flush=True)


def main(programs: str, records: str = "1000000000") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for size in (int(records) // 10, int(records)):
            report(programs, size, f"{scratch}/large.gpuprof")


if __name__ == "__main__":
    main(*sys.argv[1:])
