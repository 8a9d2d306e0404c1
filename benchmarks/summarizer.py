"""Times the gpuprof command as whole processes. Usage: summarizer.py BIN-FOLDER [NSYS]"""

import gzip
import lzma
import os
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile
import time

LOOPS = pathlib.Path(__file__).resolve().with_name("loops.sqlite.xz")
LOOPS_NSYS_REP_BYTES = 9_182_856
TORCH = LOOPS.parents[1] / "tests/data/imports/torch.json.gz"


def measure(*command: str) -> tuple[float, int]:
    """Seconds, and the peak of resident bytes."""
    begin = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status != 0:
        sys.exit(f"{command} failed")
    return time.perf_counter() - begin, usage.ru_maxrss * 1024


def measure_torch_import(gpuprof: str, repeats: int) -> None:
    """Converts a real torch.profiler trace whose events are repeated, every 20 ms."""
    text = gzip.decompress(TORCH.read_bytes()).decode()
    first = text.index("[", text.index('"traceEvents"')) + 1
    last = text.rindex("{", 0, text.index('"Record Window End"'))
    parts = re.split(r'((?<="ts": )\d+|(?<="correlation": )\d+)', text[first:last])
    numbers = [int(number) for number in parts[1::2]]
    with gzip.open("torch.json.gz", "wt", compresslevel=1) as file:
        size = file.write(text[:first])
        for repeat in range(repeats):
            parts[1::2] = [str(number + 20_000 * repeat) for number in numbers]
            size += file.write("".join(parts))
        size += file.write(text[last:])
    words = (gpuprof, "export", "torch.json.gz", "-o", "torch.gpuprof", "--overwrite")
    seconds, peak = sorted(measure(*words) for _ in range(3))[1]
    print(f"torch.profiler's JSON of {size / 1e6:.0f} MB: {seconds:.2f} s, {peak >> 20} MiB")


def main(programs: str, nsys: str = "") -> None:
    gpuprof = f"{programs}/gpuprof"
    pathlib.Path("loops.sqlite").write_bytes(lzma.decompress(LOOPS.read_bytes()))
    measure(gpuprof, "export", "loops.sqlite", "-o", "loops.gpuprof")
    size = os.path.getsize("loops.gpuprof")
    print(f"loops: {size:,} bytes, 1/{LOOPS_NSYS_REP_BYTES / size:.1f} of its .nsys-rep")

    reports = ("-r", "cuda_gpu_kern_sum,cuda_api_sum")
    commands = {"gpuprof": (gpuprof, "stats", *reports, "loops.gpuprof")}
    if nsys:
        commands["nsys"] = (nsys, "stats", *reports, "loops.sqlite")
    rounds = [{name: measure(*words)[0] for name, words in commands.items()} for _ in range(11)]
    for name in commands:
        times = [1000 * turn[name] for turn in rounds]
        spread = f"{min(times):.1f} to {max(times):.1f}"
        print(f"{name} stats: {statistics.median(times):.1f} ms ({spread})")

    for repeats in (100, 1000):
        measure_torch_import(gpuprof, repeats)

    for records in (10_000_000, 30_000_000, 100_000_000):
        measure(f"{programs}/bench_generate", str(records), "big.gpuprof")
        for command in ("stats", "timeline"):
            seconds, peak = sorted(measure(gpuprof, command, "big.gpuprof") for _ in range(3))[1]
            each = f"{1e9 * seconds / records:.0f} ns and {peak / records:.1f} bytes a record"
            print(f"{command} of {records:,} records: {seconds:.2f} s, {each}")


if __name__ == "__main__":
    arguments = [os.path.abspath(argument) for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*arguments)
