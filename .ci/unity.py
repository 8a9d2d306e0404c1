#!/usr/bin/env python3
"""A compiler launcher for CMake's unity builds. Usage: unity.py COMPILER ARGUMENT...

Sources that are compiled together share the work on their headers, but their private names may
clash. This compiles those that do apart, and joins the objects, so no source need know of the
others. An error counts only when a source has it alone.
"""

import pathlib
import re
import subprocess
import sys
import tempfile

# A macro that steers a header has no effect once another source has included that header.
STEERS_A_HEADER = re.compile(r"^#\s*(define|undef).*\n(.*\n)*?#include", re.MULTILINE)


class Compilation:
    def __init__(self, words: list[str], scratch: str) -> None:
        self.words = words
        self.scratch = pathlib.Path(scratch)
        self.parts: list[pathlib.Path] = []

    def value_of(self, flag: str) -> str:
        return self.words[self.words.index(flag) + 1]

    def add(self, sources: list[str]) -> None:
        if not sources:
            return
        part = self.scratch / str(len(self.parts))
        part.with_suffix(".cc").write_text("".join(f'#include "{name}"\n' for name in sources))
        words = list(self.words)
        for flag, suffix in (("-c", ".cc"), ("-o", ".o"), ("-MF", ".d")):
            words[words.index(flag) + 1] = str(part.with_suffix(suffix))
        run = subprocess.run(words, capture_output=True, text=True)
        if run.returncode == 0:
            self.parts.append(part)
            return
        if len(sources) == 1:
            sys.exit(run.stderr)
        faulty = set(re.findall(r"^(.+?):\d+:\d+: error: ", run.stderr, re.MULTILINE))
        blamed = [name for name in sources[1:] if name in faulty] or sources[len(sources) // 2 :]
        self.add([name for name in sources if name not in blamed])
        self.add(blamed)

    def finish(self) -> None:
        objects = [str(part.with_suffix(".o")) for part in self.parts]
        subprocess.run(["ld", "-r", "-o", self.value_of("-o"), *objects], check=True)
        rules = "".join(part.with_suffix(".d").read_text() for part in self.parts)
        lasting = re.sub(re.escape(str(self.scratch)) + r"/\d+\.cc", self.value_of("-c"), rules)
        pathlib.Path(self.value_of("-MF")).write_text(lasting)


def main(words: list[str]) -> int:
    if not re.search(r"/Unity/unity_\w+\.cxx$", words[-1]):
        return subprocess.run(words).returncode
    sources = re.findall(r'^#include "(.+)"', pathlib.Path(words[-1]).read_text(), re.MULTILINE)
    apart = [name for name in sources if STEERS_A_HEADER.search(pathlib.Path(name).read_text())]
    with tempfile.TemporaryDirectory() as scratch:
        compilation = Compilation(words, scratch)
        compilation.add([name for name in sources if name not in apart])
        for name in apart:
            compilation.add([name])
        compilation.finish()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
