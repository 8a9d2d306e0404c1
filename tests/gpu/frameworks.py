"""Checks gpuprof on PyTorch, CuPy, JAX and NCCL, and leaves the traces in the current folder.

Usage: frameworks.py CASE   Without one, it lists them.
"""

import concurrent.futures
import csv
import importlib.util
import io
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import time

from workloads import BUNDLE, ENDINGS

GPUPROF = str(BUNDLE / "bin/gpuprof")
WORKLOAD = [sys.executable, str(BUNDLE / "tests/workloads.py")]


def output(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def record(name):
    output(GPUPROF, "run", "-q", "--overwrite", "-o", f"{name}.gpuprof", "--", *WORKLOAD, name)
    return f"{name}.gpuprof"


def passes(trace, expectation):
    words = [GPUPROF, "check", trace, "-e", expectation]
    return subprocess.run(words, stdout=subprocess.DEVNULL).returncode == 0


def check(trace, *expectations):
    words = [word for expectation in expectations for word in ("-e", expectation)]
    run = subprocess.run([GPUPROF, "check", trace, *words], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def without_spaces(counts):
    """Demanglers differ in their spaces."""
    return {name.replace(" ", ""): count for name, count in counts.items()}


def kernels_in(trace, *flags):
    table = output(GPUPROF, "stats", trace, "-r", "cuda_gpu_kern_sum", "-f", "csv", *flags)
    rows = csv.DictReader(io.StringIO(table))
    return without_spaces({row["Name"]: int(row["Instances"]) for row in rows})


def kernels_under_torch(name):
    return without_spaces(json.loads(output(*WORKLOAD, name, "under-torch").splitlines()[-1]))


def check_same(found, expected):
    assert expected and found == expected, set(found.items()) ^ set(expected.items())


def compare_with_torch(name, *flags):
    """Returns the trace, and how many kernels torch.profiler counted."""
    with concurrent.futures.ThreadPoolExecutor() as pool:
        counting = pool.submit(kernels_under_torch, name)
        trace, expected = record(name), counting.result()
    check_same(kernels_in(trace, *flags), expected)
    print(f"{sum(expected.values())} kernels of {len(expected)} names, as torch.profiler has it")
    return trace, sum(expected.values())


def resnet():
    trace, kernels = compare_with_torch("resnet")
    steps = 'Ranges("step").Count() == 3 && Kernels().Each("step").Count() > 50'
    check(trace, f"Kernels().Count() == {kernels}", steps)


def cublas():
    trace, kernels = compare_with_torch("cublas")
    check(trace, f"Kernels().Count() == {kernels}")


def backward_range():
    trace, kernels = compare_with_torch("backward", "--range", "backward")
    check(trace, f'Kernels().In("backward").Count() == {kernels}')


def detach_cycles():
    expected = kernels_under_torch("detach_cycles")
    for cycle in range(30):
        check_same(kernels_in(f"cycle-{cycle}.gpuprof"), expected)
        check(f"cycle-{cycle}.gpuprof", f"Kernels().Count() == {sum(expected.values())}")
    print(f"30 cycles of {sum(expected.values())} kernels, as torch.profiler then has it")


def nccl_ranges():
    check(
        record("nccl"),
        'Ranges("NCCL:ncclAllReduce").Each("reduce").Count() == 1',
        'Ranges("compute").Count() == 5 && Kernels().Each("compute").Count() == 1',
        'Kernels().In("compute").In("NCCL:*").Count() == 0',
    )


def jax_loop():
    # XLA puts a loop into a graph only when asked, and its releases know different flags.
    small_graphs = "--xla_gpu_graph_min_graph_size=1"
    loops = "--xla_gpu_enable_command_buffer=FUSION,CONDITIONAL,WHILE"
    probe = [sys.executable, "-c", "import jax; jax.numpy.zeros(1)"]
    for flags in (f"{small_graphs} {loops}", small_graphs, ""):
        os.environ["XLA_FLAGS"] = flags
        on_cpu = {**os.environ, "JAX_PLATFORMS": "cpu"}
        if subprocess.run(probe, env=on_cpu, capture_output=True).returncode == 0:
            break
    trace = record("jax_loop")
    print(f"with XLA_FLAGS={flags}")
    check(trace, 'ApiCalls("cuGraphLaunch").During("long").Count() >= 1')
    names = [name for name in kernels_in(trace) if re.fullmatch(r"\w+", name)]
    for short, long in ((5, 25), (4, 20)):
        claim = 'Kernels("{0}").During("short").Count() == {1} && '
        claim += 'Kernels("{0}").During("long").Count() == {2}'
        found = [name for name in names if passes(trace, claim.format(name, short, long))]
        assert found, f"none of {names} ran {short} times and then {long}"
        print(f"{short} times and then {long}: {', '.join(found)}")


def forked_workers():
    for flags in ([], ["--keep-last", "10s"]):
        folder = tempfile.mkdtemp(prefix="workers-", dir=".")
        output(GPUPROF, "run", "-q", "-o", folder, *flags, "--", *WORKLOAD, "forked_workers")
        check(folder, "Kernels().Count() == 102")
    print("102 of 102 kernels, with and without a flight recorder")


def read_back_after(ending):
    folder = pathlib.Path(tempfile.mkdtemp(prefix=f"{ending}-", dir="."))
    trace = str(folder / "t.gpuprof")
    words = [GPUPROF, "run", "-q", "--keep-last", "2s", "-o", trace, "--", *WORKLOAD, "doomed"]
    environment = {**os.environ, "ENDING": ending}
    run = subprocess.run(
        words, env=environment, capture_output=True, text=True, start_new_session=True
    )
    assert run.returncode == ENDINGS[ending][1], run.stderr
    assert os.listdir(folder) == ["t.gpuprof"]

    table = output(GPUPROF, "stats", trace, "-r", "range_tree", "-f", "csv")
    kernels = {row["Range"]: row["Kernels"] for row in csv.DictReader(io.StringIO(table))}
    steps = [int(name.split()[-1]) for name, count in kernels.items() if count == "200"]
    first, last = min(steps), max(steps)
    assert len(steps) == last - first + 1, f"{ending}: steps are missing in the middle"
    check(trace, f'Kernels().In("main").Count() >= {200 * len(steps)}')
    ends = json.loads(run.stdout)
    kept, lost = ends[last] - ends[first], ends[-1] - ends[last]
    assert 1 < kept < 4 and lost < 2, (ending, kept, lost)
    finished = passes(trace, 'Kernels("absent").Count() == 0')
    assert finished == (ending == "_exit") and not (finished and lost)
    return f"{ending}: {len(steps)} steps in {kept:.2f} s, and the last {lost:.3f} s lost"


def killed_flight_recorders():
    with concurrent.futures.ThreadPoolExecutor(len(ENDINGS)) as pool:
        print("\n".join(pool.map(read_back_after, ENDINGS)))


def provoke_save(server, order, folder, reason):
    """Returns the trace that a rule then saves."""
    earlier = set(folder.glob("save-*"))
    server.stdin.write(f"{order}\n")
    server.stdin.flush()
    for _ in range(100):
        time.sleep(0.1)
        for save in set(folder.glob("save-*")) - earlier:
            if reason in output(GPUPROF, "stats", save, "--width", "0"):
                return save
    raise AssertionError(f"no save says {reason}")


def live_server():
    saves = pathlib.Path(tempfile.mkdtemp(prefix="saves-", dir="."))
    words = [GPUPROF, "run", "-q", "--overwrite", "-o", "end.gpuprof", "--keep-last", "5s"]
    words += ["--live", "--save-on", "range:request:800ms,failed-call", "--save-interval", "0"]
    words += ["--save-dir", saves, "--", *WORKLOAD, "serve"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "serving\n"
        time.sleep(2)
        output(GPUPROF, "snapshot", str(run.pid), "-o", "outside.gpuprof", "--overwrite")
        screen = output(GPUPROF, "top", str(run.pid), "--last", "1s")
        failed = provoke_save(run, "fail", saves, "because cuMemAlloc failed with CUDA error 1.")
        time.sleep(0.5)
        slow = provoke_save(run, "slow", saves, 'because the range "request" took')
        run.communicate()
    assert run.returncode == 0
    assert "request" in screen and "cudaLaunchKernel" in screen, screen
    check("outside.gpuprof", 'Ranges("request").Count() >= 10', "Kernels().Count() >= 200")
    check(failed, 'ApiCalls("cuMemAlloc").In("request").Failed().Count() >= 1')
    check(slow, 'Kernels("spin_kernel").In("request").MaxTime() >= 800ms')
    check("end.gpuprof", 'Kernels().In("request").Count() >= 200')


# Each case, and the modules that it needs.
CASES = {
    resnet: ["torchvision"],
    cublas: ["torch", "cupy"],
    backward_range: ["torch"],
    detach_cycles: ["torch"],
    nccl_ranges: ["torch"],
    jax_loop: ["jax"],
    forked_workers: ["torch"],
    killed_flight_recorders: ["torch"],
    live_server: ["torch"],
}


def main(name):
    case = {case.__name__: case for case in CASES}[name]
    missing = [module for module in CASES[case] if importlib.util.find_spec(module) is None]
    if missing:
        print(f"SKIPPED: {missing[0]} is not installed")
    else:
        case()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(sys.argv[1])
    else:
        print("\n".join(case.__name__ for case in CASES))
