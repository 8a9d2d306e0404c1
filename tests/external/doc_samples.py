"""Compiles every code sample in the docs, and follows their links.

Usage: doc_samples.py SOURCE BUILD
"""

import os
import pathlib
import re
import subprocess
import sys
import tempfile

source, build = map(pathlib.Path, sys.argv[1:3])
PRELUDE = """
#include <gpuprof/catch2.h>
#include <iostream>
__global__ void scale(float*) {}
struct { void Step() {} void Fused() {} void Naive() {} } model;
float *x, *weights;
std::size_t bytes;
gpuprof::Trace trace;
template <class F> void RunOnPool(F fn) { fn(); }
"""
cpp = PRELUDE
samples = 0
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for page in [source / "README.md", *sorted(source.glob("docs/*.md"))]:
        text = page.read_text()
        for link in re.findall(r"\]\(([^)#]+)[^)]*\)", text):
            assert (page.parent / link).exists(), (page, link)
        for language, code in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.S | re.M):
            samples += 1
            includes, body = (
                "".join(re.findall(r"^#include.*\n", code, re.M)),
                re.sub(r"^#include.*\n", "", code, flags=re.M),
            )
            if language == "cpp":
                cpp += includes + (
                    body if "TEST_CASE" in body else f"void Sample{samples}() {{\n{body}}}\n"
                )
            elif language == "c":
                program = f"{includes}void step(void);\nvoid sample(void) {{\n{body}}}\n"
                subprocess.run(
                    ["gcc", "-Wall", "-Werror", f"-I{source}/include", "-fsyntax-only", "-xc", "-"],
                    input=program,
                    text=True,
                    check=True,
                )
            elif language == "budget":
                command = [
                    build / "bin/gpuprof",
                    "check",
                    source / "tests/data/v1/ping_pong.gpuprof",
                    "--budget",
                    "-",
                ]
                subprocess.run(command, input=code, text=True, check=True)
            elif language == "python":
                compile(code, page.name, "exec")
            elif language == "cmake":
                built = (source / "examples/cmake/CMakeLists.txt").read_text()
                assert all(line.strip() in built for line in code.splitlines()), (page, code)
            else:
                assert language in ("sh", "text"), (page, language)
    assert samples > 10
    pathlib.Path("samples.cu").write_text(cpp)
    subprocess.run(
        [os.environ["NVCC"], "-std=c++17", f"-I{source}/include", "-c", "samples.cu"], check=True
    )
