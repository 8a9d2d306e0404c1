"""Checks that the project's own CI scripts can fail. Usage: ci_scripts.py SOURCE BUILD CASE"""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

source = pathlib.Path(sys.argv[1])


def run_on(files, script, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = pathlib.Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace("FOLDER", folder))
        words = [sys.executable, source / ".ci" / script, *arguments]
        return subprocess.run(words, cwd=folder, capture_output=True, text=True)


def include_cycles():
    def check(includes):
        files = {name: "" for names in includes.values() for name in names}
        for name, headers in includes.items():
            files[name] = "".join(f'#include "{header}"\n' for header in headers)
        return run_on(files, "include_cycles.py", ".")

    layered = {"lib/a/x.cc": ["lib/a/x.h", "lib/a/b/y.h"], "lib/a/b/y.h": ["lib/c/z.h"]}
    assert check(layered).returncode == 0
    for more, kind in (
        ({"lib/a/x.h": ["lib/a/w.h"], "lib/a/w.h": ["lib/a/x.h"]}, "files"),
        ({"lib/c/z.cc": ["lib/a/x.h"]}, "folders"),
        ({"lib/a/b/y.cc": ["lib/a/x.h"]}, "folders"),
    ):
        run = check({**layered, **more})
        assert run.returncode == 1 and f"A cycle of {kind}" in run.stdout, run
        assert all(f"{name} includes" in run.stdout for name in more), run


def tidy():
    if shutil.which("clang-tidy") is None:
        sys.exit(1 if os.environ.get("GPUPROF_REQUIRE_TOOLS") else 77)

    def check(**planted):
        # The same private name in each, which cannot share a translation unit.
        clash = "namespace { int Helper() { return 1; } }\nint %s() { return Helper(); }\n"
        texts = {"a": clash % "A", "b": clash % "B", "c": "int C();\n", "d": "int D();\n"}
        files = {f"lib/{name}.cc": text + planted.get(name, "") for name, text in texts.items()}
        database = [
            {"directory": "FOLDER", "file": f"FOLDER/{name}", "command": f"c++ -c FOLDER/{name}"}
            for name in files
        ]
        setup = {
            ".clang-tidy": (source / ".clang-tidy").read_text(),
            "compile_commands.json": json.dumps(database),
            "lib/base/bad.h": "#pragma once\nstruct bad_name {};\n",
        }
        return run_on({**files, **setup}, "tidy.py", ".", *files)

    assert check().returncode == 0, check()
    idle_alias = "#include <cstdlib>\nusing std::atol;\n"
    for planted, where in (
        ({"b": "int* pointer = 0;\n"}, "b.cc:3:"),
        ({"d": "int* pointer = 0;\n"}, "d.cc:2:"),
        ({"c": '#include "base/bad.h"\n'}, "bad.h:2:"),
        ({"d": "int Broken() { return undeclared; }\n"}, "d.cc:2:"),
        ({"c": idle_alias, "d": "#include <cstdlib>\nauto d = std::atol;\n"}, "c.cc:3:"),
    ):
        run = check(**planted)
        assert run.returncode == 1 and where in run.stdout, (planted, run)


def unity():
    def compile_joined(last):
        clash = "namespace { int Helper() { return 1; } }\nint %s() { return Helper(); }\n"
        files = {"a.cc": clash % "A", "b.cc": clash % "B", "c.cc": last}
        files["Unity/unity_0_cxx.cxx"] = "".join(f'#include "FOLDER/{name}"\n' for name in files)
        words = "c++ -MD -MT all.o -MF all.d -o all.o -c ./Unity/unity_0_cxx.cxx".split()
        return run_on(files, "unity.py", *words)

    assert compile_joined("int C();\n").returncode == 0
    run = compile_joined("int C() { return undeclared; }\n")
    assert run.returncode == 1 and "c.cc:1:" in run.stderr, run


{"include-cycles": include_cycles, "tidy": tidy, "unity": unity}[sys.argv[3]]()
