"""Follows the recipes of docs/architecture.md on a copy of the tree: a source, a report, a check.

The toy's sources compile only in that copy, so they end in .in, which keeps clang-tidy off them.

Usage: toy_source.py SOURCE BUILD CASE
"""

import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile

source, build = (pathlib.Path(path).resolve() for path in sys.argv[1:3])
toys = source / "tests/external/toy_source"
recipes = (source / "docs/architecture.md").read_text()

REMEDY = "Record again, with toys."
SOURCE_ROW = f'{{Source::kToys, "toys", "toys", 0, true, "{REMEDY}", kNoneDropped}},\n'
KIND_ROW = (
    "{Kind::kToy, Fields::kNarrow, Always<Source::kToys>, Join::kByThread, Trim::kByMidpoint},\n"
)


class Copy:
    """The tree, which may be changed only by adding to the places that the recipes name."""

    def __init__(self, folder):
        self.root = folder
        for part in ("cmake", "include", "lib", "proto"):
            shutil.copytree(source / part, folder / part)
        shutil.copy(source / "CMakeLists.txt", folder)

    def add_file(self, name, folder):
        (self.root / folder).mkdir(exist_ok=True)
        shutil.copy(toys / name, self.root / folder / name.removesuffix(".in"))

    def insert(self, path, after, before, text):
        """Puts `text` at the first `before` that follows `after`. NEXT is a field's number."""
        assert f"`{path}`" in recipes, f"docs/architecture.md does not name {path}"
        old = (self.root / path).read_text()
        begin = old.index(after)
        end = old.index(before, begin)
        number = len(re.findall(r"= \d+;", old[begin:end]))
        (self.root / path).write_text(old[:end] + text.replace("NEXT", str(number)) + old[end:])


def add_source(copy):
    copy.insert("proto/gpuprof.proto", "enum Source {", "\n}", "\nSOURCE_TOYS = NEXT;")
    copy.insert("proto/gpuprof.proto", "enum Kind {", "\n}", "\nKIND_TOY = NEXT;")
    copy.insert("include/gpuprof/coverage.h", "enum class Source {", "};", "kToys,\n")
    table = "lib/format/sources.h"
    copy.insert(table, "enum class Kind {", "};", "kToy,\n")
    copy.insert(table, "SourceRow kSourceTable[]", "};", SOURCE_ROW)
    copy.insert(table, "KindRow kKindTable[]", "};", KIND_ROW)
    for name in ("toy_producer.h", "toy_producer.cc.in"):
        copy.add_file(name, "lib/record/sources/toys")
    pipeline = "lib/record/session/pipeline.cc"
    include = '#include "lib/record/sources/toys/toy_producer.h"\n'
    copy.insert(pipeline, "#include", "\nnamespace", include)
    add = "\ncontroller.AddProducer(std::make_unique<ToyProducer>(context));"
    copy.insert(pipeline, "Pipeline::Pipeline", "\n}", add)


def add_report(copy):
    copy.add_file("toy_sum.cc.in", "lib/report/reports")
    copy.insert("lib/report/catalog.h", "ReportFunction CudaApiSum", ";", ", ToySum")
    row = '{"toy_sum", "Toys", "plays of each toy", ToySum, Bit(Source::kToys), "Nobody played."},'
    copy.insert("lib/report/catalog.cc", "ReportSpec kReports[]", "};", row + "\n")


def add_selection(copy):
    copy.insert("include/gpuprof/metric.h", "enum class Subject {", "kTiming", "kToys,\n")
    function = (
        "inline Records Toys() {\n"
        "  return internal::Access::Make<Records>(internal::Subject::kToys);\n}\n"
    )
    copy.insert("include/gpuprof/expect.h", "Records Kernels(", "inline Records Memsets", function)
    row = '{Subject::kToys, "Toys", Argument::kNothing, Kind::kToy, Bit(Source::kToys), 0},\n'
    copy.insert("lib/expect/vocabulary.cc", "kSubjects[]", "{Subject::kTiming", row)


def compile_program(copy, folder):
    copy.add_file("program.cc.in", ".")
    with (copy.root / "CMakeLists.txt").open("a") as lists:
        lists.write("add_executable(toy_program program.cc)\n")
        lists.write("target_link_libraries(toy_program PRIVATE gpuprof_internal)\n")
    # Nearly every source sees the table, so all are compiled: many at a time, and unoptimized.
    options = {
        "GPUPROF_BUILD_COMMAND": "OFF",
        "GPUPROF_BUILD_TESTS": "OFF",
        "CMAKE_BUILD_TYPE": "None",
        "CMAKE_UNITY_BUILD": "ON",
        "CMAKE_UNITY_BUILD_BATCH_SIZE": 50,
        "CMAKE_CXX_COMPILER_LAUNCHER": source / ".ci/unity.py",
    }
    defines = [f"-D{name}={value}" for name, value in options.items()]
    subprocess.run(["cmake", "-S", copy.root, "-B", folder, "-G", "Ninja", *defines], check=True)
    jobs = len(os.sched_getaffinity(0))
    subprocess.run(["ninja", "-C", folder, f"-j{jobs}", "toy_program"], check=True)
    return folder / "bin/toy_program"


def run(*words):
    standin = build / "tests/standin"
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(standin / "driver"),
        "GPUPROF_CUPTI": str(standin / "13/libcupti.so.13"),
    }
    text = subprocess.check_output(words, env=environment, text=True)
    print(*words, "\n" + text, flush=True)
    return text


def expect(text, *parts):
    for part in parts:
        assert part in text, f"it should have printed {part!r}"


def check_recordings(program, folder):
    rows = "Toy,Plays\nball,2\ndrum,1\n"
    run(program, "record", folder / "whole.gpuprof")
    text = run(program, "read", folder / "whole.gpuprof")
    expect(text, rows + "toys: complete.", "none: failed", "three: passed", "garden: passed")

    run(program, "record-unconfirmed", folder / "unconfirmed.gpuprof")
    text = run(program, "read", folder / "unconfirmed.gpuprof")
    expect(text, rows + "note: ", "toys: partial.", "did not confirm", "kernels: complete.")
    expect(text, "none: failed", "three: inconclusive")

    # A reader that has never heard of toys still reads the rest.
    expect(run(build / "bin/gpuprof", "stats", folder / "whole.gpuprof"), "garden")


def check_older_trace(program):
    text = run(program, "read", source / "tests/data/v1/ping_pong.gpuprof")
    expect(text, "Toy,Plays\nnote: No data.", "kernels: complete.", "none: inconclusive")
    assert re.search(rf"^toys: off\..* {REMEDY}$", text, re.M)
    assert "Nobody played." not in text


def check_rows_are_needed(copy, generated):
    table = copy.root / "lib/format/sources.h"
    whole = table.read_text()
    for row, complaint in ((SOURCE_ROW, "a Source lacks"), (KIND_ROW, "a Kind lacks")):
        table.write_text(whole.replace(row, ""))
        includes = [f"-I{folder}" for folder in (copy.root, copy.root / "include", generated)]
        words = [os.environ.get("CXX", "c++"), "-std=c++17", "-fsyntax-only", *includes]
        compiled = subprocess.run(
            [*words, copy.root / "lib/format/schema.cc"], capture_output=True, text=True
        )
        assert compiled.returncode != 0 and complaint in compiled.stderr, compiled.stderr


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = pathlib.Path(name)
        copy = Copy(scratch / "gpuprof")
        add_source(copy)
        add_report(copy)
        add_selection(copy)
        program = compile_program(copy, scratch / "build")
        check_recordings(program, scratch)
        check_older_trace(program)
        check_rows_are_needed(copy, scratch / "build/generated")


main()
