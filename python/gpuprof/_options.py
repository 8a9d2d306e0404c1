"""Keyword arguments as the recorder's options. Its own table decides which there are."""

from __future__ import annotations

import ctypes
import datetime
import numbers
import os
from collections.abc import Mapping

from ._errors import Error


def as_list(options: Mapping[str, object]) -> ctypes.Array[ctypes.c_char_p]:
    """keep_last="10s" is GPUPROF_KEEP_LAST=10s. None leaves an option out."""
    entries = []
    for name, value in options.items():
        if value is None:
            continue
        entry = os.fsencode(f"GPUPROF_{name.upper()}={_text(name, value)}")
        if b"\0" in entry:
            raise Error(f"The option {name} cannot hold a NUL.")
        entries.append(entry)
    return (ctypes.c_char_p * (len(entries) + 1))(*entries, None)


def _text(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "1" if value else "0"
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(microseconds=1)}us"
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, numbers.Real):
        return str(value)
    if isinstance(value, (list, tuple)):
        return ",".join(_text(name, item) for item in value)
    raise Error(
        f"The option {name} cannot be a {type(value).__name__}. "
        "Give a text, a number, a bool, a timedelta, a path or a list of names."
    )
