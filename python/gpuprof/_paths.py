"""The paths that a user gives."""

from __future__ import annotations

import os
import re

from ._errors import Error

# One slash is enough, since pathlib makes "s3:/bucket" of "s3://bucket".
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")


def local(path: str | os.PathLike[str]) -> str:
    """With "~" expanded. Absolute, so that it looks like no flag and outlasts a chdir."""
    text = os.fsdecode(path)
    if _URL.match(text):
        raise Error(f"{text!r} is a URL, and gpuprof takes only paths. Give a local one.")
    return os.path.abspath(os.path.expanduser(text))
