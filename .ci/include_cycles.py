"""Fails if files or folders of lib/ include each other in a cycle. Usage: include_cycles.py ROOT

A folder is the one that a file lies in, so a sub-folder is not a part of its parent.
"""

import graphlib
import itertools
import os
import pathlib
import re
import sys
from collections.abc import Callable, Iterator

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def includes(root: pathlib.Path) -> Iterator[tuple[str, str]]:
    """Each file of lib/, with each other file of lib/ that it includes."""
    for path in sorted((root / "lib").rglob("*")):
        if path.suffix not in (".h", ".cc", ".inc"):
            continue
        for name in INCLUDE.findall(path.read_text()):
            found = [file for file in (path.parent / name, root / name) if file.is_file()]
            if found and (root / "lib") in found[0].resolve().parents:
                yield str(path.relative_to(root)), str(found[0].resolve().relative_to(root))


def cycles(edges: list[tuple[str, str]], node_of: Callable[[str], str]) -> Iterator[list[str]]:
    """Yields cycles, as the includes that make them, until none is left."""
    examples: dict[str, dict[str, str]] = {}
    for source, header in edges:
        if node_of(source) != node_of(header):
            example = f"{source} includes {header}"
            examples.setdefault(node_of(source), {}).setdefault(node_of(header), example)
    while True:
        try:
            graphlib.TopologicalSorter(examples).prepare()
            return
        except graphlib.CycleError as error:
            steps = list(itertools.pairwise(reversed(error.args[1])))
        yield [examples[source][header] for source, header in steps]
        source, header = steps[0]
        del examples[source][header]


def main(root: str) -> int:
    edges = list(includes(pathlib.Path(root).resolve()))
    if not edges:
        sys.exit(f"There is no include in {root}/lib to check.")
    found = 0
    kinds: dict[str, Callable[[str], str]] = {"files": str, "folders": os.path.dirname}
    for kind, node_of in kinds.items():
        for cycle in cycles(edges, node_of):
            print(f"A cycle of {kind}:", *cycle, sep="\n  ")
            found += 1
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
