"""Checks the exports with independent readers. Usage: readers.py SOURCE BUILD CASE"""

import collections
import csv
import glob
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import xml.etree.ElementTree

source, build, case = sys.argv[1:]
tools = os.environ.get("GPUPROF_TOOLS", "/nowhere")
PING_PONG = f"{source}/tests/data/v1/ping_pong.gpuprof"
REAL = [
    PING_PONG,
    f"{source}/examples/page_faults.gpuprof",
    *glob.glob(f"{source}/tests/data/nsys/*.sqlite"),
]


def found(path):
    if not path:
        print("A tool is missing; see tests/external/fetch_tools.sh.")
        sys.exit(1 if os.environ.get("GPUPROF_REQUIRE_TOOLS") else 77)
    return path


def run(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, **options).stdout


def gpuprof(*words):
    return run(f"{build}/bin/gpuprof", *words).decode()


def table(trace, report):
    return json.loads(gpuprof("stats", trace, "-r", f"{report}:rows=-1", "-f", "json"))["tables"][
        0
    ]["rows"]


def tangled():
    """Two ranks with the same ids, work and ranges that overlap, and hostile names."""
    run(f"{build}/bin/write_tangled_trace", "tangled.gpuprof")
    return "tangled.gpuprof"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(message, wanted):
    stream = io.BytesIO(message)

    def number(shift=0):
        byte = stream.read(1)[0]
        return (byte & 127) << shift | (number(shift + 7) if byte > 127 else 0)

    while stream.tell() < len(message):
        tag, value = number(), number()
        value = stream.read(value) if tag & 7 == 2 else value
        if tag >> 3 == wanted:
            yield value


def perfetto_rows(path, query):
    """The rows of a query whose one column is a JSON array."""
    folder = found(next(iter(glob.glob(f"{tools}/viz/**/web_dist/v4*", recursive=True)), None))
    with open(path, "rb") as file:
        requests = [
            field(2, 1) + field(101, file.read()),
            field(2, 2),
            field(2, 3) + field(103, field(1, query.encode())),
        ]
    stream = b"".join(field(1, field(1, i) + request) for i, request in enumerate(requests))
    rows = []
    for response in fields(
        run(
            found(shutil.which("node")),
            f"{source}/tests/external/perfetto_sql.js",
            folder,
            input=stream,
        ),
        1,
    ):
        for result in [*fields(response, 201), *fields(response, 203)]:
            assert not list(fields(result, 2)), list(fields(result, 2))
        for batch in (b for result in fields(response, 203) for b in fields(result, 3)):
            rows += [json.loads(text) for text in b"".join(fields(batch, 5)).split(b"\0") if text]
    return rows


def totals(rows, name, count):
    return {row[name].lstrip(":"): (row[count], row["Total Time (ns)"]) for row in rows}


def agree(seen, expected, slack_ns):
    """Whether counts are equal, and total times are within slack_ns for each slice."""
    return seen.keys() == expected.keys() and all(
        seen[name][0] == count and abs(seen[name][1] - ns) <= slack_ns * count
        for name, (count, ns) in expected.items()
    )


def perfetto():
    query = """
      select json_array(category, name, count(*), sum(dur), min(dur)) from slice
        group by category, name
      union all select json_array('problem', name, value, 0, 0) from stats
        where value > 0 and (severity != 'info' or name like '%track%' or name like '%flow%')
      union all select json_array('arrows', '', count(*), 0, 0) from flow
        join slice a on a.id = slice_out join slice b on b.id = slice_in
        where extract_arg(a.arg_set_id, 'PREFIX.correlation')
          = extract_arg(b.arg_set_id, 'PREFIX.correlation')
      union all select json_array('counters', '', count(*), 0, 0) from counter"""
    for trace in [*REAL, tangled()]:
        # Perfetto reads JSON's microseconds as doubles, and can truncate them by a nanosecond.
        for extension, prefix, slack in (("pftrace", "debug", 0), ("json", "args", 1)):
            gpuprof("export", trace, "-o", f"out.{extension}")
            seen = collections.defaultdict(dict)
            for category, name, count, ns, least in perfetto_rows(
                f"out.{extension}", query.replace("PREFIX", prefix)
            ):
                assert least >= 0, name
                seen[category][name] = (count, ns)
            assert not seen["problem"], (trace, extension, seen["problem"])
            expected = totals(table(trace, "cuda_gpu_sum"), "Operation", "Instances")
            work = {**seen["kernel"], **seen["copy"], **seen["memset"], **seen["migration"]}
            assert agree(work, expected, slack), (trace, extension, work, expected)
            assert agree(
                seen["range"], totals(table(trace, "nvtx_sum"), "Range", "Instances"), slack
            ), (trace, extension)
            projected = table(trace, "nvtx_gpu_proj_sum")
            assert set(seen["gpu_range"]) == {row["Range"].lstrip(":") for row in projected}, trace
            calls = table(trace, "cuda_api_sum")
            all_calls = [sum(r[c] for r in calls) for c in ("Num Calls", "Total Time (ns)")]
            assert agree(
                {"": [sum(x) for x in zip(*seen["call"].values(), strict=True)]},
                {"": all_calls},
                slack,
            ), (trace, extension)
            launched = sum(
                count for kind in ("kernel", "copy", "memset") for count, _ in seen[kind].values()
            )
            assert seen["arrows"][""][0] == launched, (trace, extension, seen["arrows"], launched)
            assert len(seen["coverage"]) == 21 and (
                seen["counters"][""][0] > 0 or "graphs" in trace
            )


def find_nsys():
    return found(
        next(iter(glob.glob(f"{tools}/nsys/**/target-linux-x64/nsys", recursive=True)), None)
    )


def nsys_os_calls():
    """nsys records OS calls without a GPU, so it can check the import and the recorder."""
    program = find_nsys()

    def rows(text):
        return {row["Name"]: row for row in csv.DictReader(io.StringIO(text.strip()))}

    def by_nsys(path):
        return rows(run(program, "stats", "-q", "-r", "osrt_sum", "-f", "csv", path).decode())

    def by_gpuprof(path):
        return rows(gpuprof("stats", path, "-r", "osrt_sum", "-f", "csv"))

    workload = f"{build}/bin/blocking_calls"
    quiet = ["--sample=none", "--cpuctxsw=none", "--export=sqlite"]
    run(program, "profile", "--trace=osrt", *quiet, "-o", "theirs", workload)
    theirs = by_nsys("theirs.sqlite")
    assert by_gpuprof("theirs.sqlite") == theirs

    gpuprof("run", "-q", "--osrt", "-o", "ours.gpuprof", "--", workload)
    ours = by_gpuprof("ours.gpuprof")
    for call in "usleep", "poll", "nanosleep", "pthread_cond_timedwait":
        assert ours[call]["Num Calls"] == theirs[call]["Num Calls"], (ours[call], theirs[call])
    gpuprof("export", "ours.gpuprof", "-o", "ours.sqlite")
    assert by_nsys("ours.sqlite") == ours


def nsys():
    program = find_nsys()
    reports = [
        os.path.basename(path)[:-4]
        for path in glob.glob(f"{source}/tests/data/nsys/expected/known/*.csv")
    ]
    for trace in REAL[:2]:
        gpuprof("export", trace, "-o", "out.sqlite")
        # gpuprof has no such report, so only the number of rows is compared.
        calls = run(program, "stats", "-q", "-r", "cuda_api_trace", "-f", "csv", "out.sqlite")
        assert len(list(csv.DictReader(io.StringIO(calls.decode().strip())))) == sum(
            int(row["Num Calls"]) for row in table(trace, "cuda_api_sum")
        )
        for report in reports:
            name = report + (":rows=-1" if report == "um_sum" else "")
            texts = (
                run(program, "stats", "-q", "-r", name, "-f", "csv", "out.sqlite").decode(),
                gpuprof("stats", trace, "-r", name, "-f", "csv"),
            )
            theirs, ours = (
                sorted(
                    sorted((k, v) for k, v in row.items() if "Throughput" not in k)
                    for row in csv.DictReader(io.StringIO(t.strip()))
                )
                for t in texts
            )
            assert theirs and ours == theirs, (
                trace,
                report,
                [r for r in ours if r not in theirs][:2],
                [r for r in theirs if r not in ours][:2],
            )


def standard_library():
    trace = tangled()
    kernels = totals(table(trace, "cuda_gpu_kern_sum"), "Name", "Instances")
    lines = [json.loads(line) for line in gpuprof("dump", trace).split("\n") if line]
    types = collections.defaultdict(set)
    for line in lines:
        for key, value in line.items():
            types[key] |= {type(value)} - {type(None)}
    assert all(len(kinds) <= 1 for kinds in types.values()), types
    with open(f"{source}/docs/export.md") as page:
        documented = page.read()
    assert all(f"`{key}`" in documented for key in types), types.keys()
    assert collections.Counter(line["name"] for line in lines if line["type"] == "kernel") == {
        name: n for name, (n, _) in kernels.items()
    }

    gpuprof("export", trace, "-o", "out.sqlite")
    query = """select value, count(*), sum(end - start) from CUPTI_ACTIVITY_KIND_KERNEL
        join StringIds on id = demangledName group by 1"""
    assert {
        name: (n, ns) for name, n, ns in sqlite3.connect("out.sqlite").execute(query)
    } == kernels
    subprocess.run(
        [
            f"{build}/bin/gpuprof",
            "check",
            trace,
            "--junit",
            "out.xml",
            "-e",
            'Kernels("*DROP*").Count() < 1',
        ],
        stdout=subprocess.DEVNULL,
    )
    assert "DROP" in xml.etree.ElementTree.parse("out.xml").find("testsuite/testcase/failure").text
    assert "4 passed" in gpuprof(
        "check", PING_PONG, "--budget", f"{source}/examples/ping_pong.budget"
    )


def python_example():
    run("protoc", f"-I{source}/proto", "--python_out=.", f"{source}/proto/gpuprof.proto")
    pythons = [
        p
        for p in (sys.executable, "/usr/bin/python3")
        if subprocess.run(
            [p, "-c", "import google.protobuf, zstandard"], capture_output=True
        ).returncode
        == 0
    ]
    printed = run(
        found(next(iter(pythons), None)),
        f"{source}/examples/read_trace.py",
        PING_PONG,
        env={"PYTHONPATH": "."},
    )
    (row,) = table(PING_PONG, "cuda_gpu_kern_sum")
    assert printed.decode().split() == ["6", str(row["Total Time (ns)"]), "_Z7advancePfPKf"]
    # Six steps, each of 4,096 blocks of 256.
    assert b"GPU threads: 6291456" in run(f"{build}/bin/example_analysis", PING_PONG)


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    {
        "perfetto": perfetto,
        "nsys": nsys,
        "nsys-os-calls": nsys_os_calls,
        "standard-library": standard_library,
        "python-example": python_example,
    }[case]()
