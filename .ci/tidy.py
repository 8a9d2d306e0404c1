"""Runs clang-tidy on many sources at a time. Usage: tidy.py BUILD-FOLDER SOURCE...

clang-tidy spends most of its time in headers, anew for each source. So sources with the same flags
and checks are joined into one file. A source whose names clash with another's goes into a later
batch. A source with a finding is checked again alone, and only what that run says counts.
"""

import bisect
import concurrent.futures
import dataclasses
import itertools
import json
import os
import pathlib
import re
import shlex
import subprocess
import sys
import tempfile

BATCH_SOURCES = 100
STEERS_A_HEADER = re.compile(r"^#\s*(define|undef).*\n(.*\n)*?#include", re.MULTILINE)
ALIAS = re.compile(r"^\s*(?:using [\w:]+::(\w+);|namespace (\w+) =)", re.MULTILINE)
# These change only the object code, so sources that differ in them can share a batch.
CODE_FLAG = re.compile(r"-O.|-g.?|-fPIC|-fvisibility.*|-D\w+_EXPORTS")
DIAGNOSTIC = re.compile(r"^(.+?):(\d+):\d+: (?:fatal )?(error|warning|note): ", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Setup:
    """What the sources of one batch must share."""

    flags: tuple[str, ...]
    folder: str  # where the compiler runs
    configs: tuple[pathlib.Path, ...]  # the .clang-tidy files that apply, outermost first


@dataclasses.dataclass
class Batch:
    setup: Setup
    sources: list[pathlib.Path]


def setup_of(source: pathlib.Path, entry: dict[str, str]) -> Setup:
    words = shlex.split(entry["command"])[1:]
    flags = [
        word
        for before, word in itertools.pairwise(["", *words])
        if before != "-o" and word not in ("-o", "-c", entry["file"])
    ]
    flags = [flag for flag in flags if not CODE_FLAG.fullmatch(flag)]
    configs = [folder / ".clang-tidy" for folder in reversed(source.parents)]
    return Setup(tuple(flags), entry["directory"], tuple(c for c in configs if c.exists()))


def needs_its_own_file(text: str) -> bool:
    """Whether it steers a header, or has an idle alias that another source's use would hide."""
    aliases = [using or namespace for using, namespace in ALIAS.findall(text)]
    idle = any(len(re.findall(rf"\b{name}\b", text)) == 1 for name in aliases)
    return idle or STEERS_A_HEADER.search(text) is not None


def run(words: list[str], folder: str = ".") -> tuple[bool, str]:
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    return done.returncode == 0, done.stdout + done.stderr


def check_joined(batch: Batch, only_compile: bool) -> list[pathlib.Path]:
    """Returns the sources to blame: none if all is well, and all if it cannot tell."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch)
        for config in batch.setup.configs:
            folder /= "in"
            folder.mkdir()
            (folder / config.name).write_text(config.read_text())
        joined = folder / "joined.cc"
        texts = [source.read_text() + "\n" for source in batch.sources]
        joined.write_text("".join(texts))
        flags = [*batch.setup.flags, *{f"-iquote{source.parent}" for source in batch.sources}]
        # A check that has next to nothing to match leaves only the compiler's work.
        checks = ["--checks=-*,misc-unused-alias-decls"] if only_compile else []
        words = ["clang-tidy", "--quiet", *checks, str(joined), "--", *flags, "-ferror-limit=0"]
        passed, said = run(words, batch.setup.folder)
    if passed:
        return []
    last_lines = list(itertools.accumulate(text.count("\n") for text in texts))
    errors = [found for found in DIAGNOSTIC.findall(said) if found[2] != "note"]
    lines = [int(line) for path, line, _ in errors if path == str(joined)]
    # A finding in a header may be any source's, but a clash there follows from one in a source.
    if not lines or (len(lines) < len(errors) and not only_compile):
        return batch.sources
    blamed = {bisect.bisect_left(last_lines, line) for line in lines}
    return [batch.sources[index] for index in sorted(blamed)]


def check_batch(batch: Batch) -> list[pathlib.Path]:
    """Returns the sources that must be checked alone."""
    joined, later = list(batch.sources), []
    while len(joined) > 1:
        clashing = check_joined(Batch(batch.setup, joined), only_compile=True)
        if not clashing:
            break
        # Half, where it cannot tell which.
        clashing = clashing if len(clashing) < len(joined) else joined[len(joined) // 2 :]
        later += clashing
        joined = [source for source in joined if source not in clashing]
    suspects = joined
    if len(joined) > 1:
        suspects = check_joined(Batch(batch.setup, joined), only_compile=False)
    return suspects + (check_batch(Batch(batch.setup, later)) if later else [])


def plan(build: str, sources: list[pathlib.Path]) -> list[Batch]:
    database = json.loads(pathlib.Path(build, "compile_commands.json").read_text())
    entries = {pathlib.Path(entry["file"]).resolve(): entry for entry in database}
    groups: dict[Setup, list[pathlib.Path]] = {}
    batches = []
    for source in sources:
        if source in entries and not needs_its_own_file(source.read_text()):
            groups.setdefault(setup_of(source, entries[source]), []).append(source)
        else:
            batches.append(Batch(Setup((), "", ()), [source]))
    for setup, group in groups.items():
        count = -(-len(group) // BATCH_SOURCES)
        batches += [Batch(setup, group[first::count]) for first in range(count)]
    return sorted(batches, key=lambda batch: -len(batch.sources))


def main(build: str, *names: str) -> int:
    def check_alone(source: pathlib.Path) -> bool:
        passed, said = run(["clang-tidy", "--quiet", "-p", build, str(source)])
        if not passed:
            print(re.sub(r"^\d+ warnings? generated\.\n", "", said, flags=re.MULTILINE), flush=True)
        return passed

    sources = [pathlib.Path(name).resolve() for name in names]
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        suspects = itertools.chain.from_iterable(pool.map(check_batch, plan(build, sources)))
        results = list(pool.map(check_alone, suspects))
    print(f"clang-tidy: {len(sources)} sources, {len(results)} of them alone")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
