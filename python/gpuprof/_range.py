"""Names for spans of time."""

from __future__ import annotations

import ctypes
import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, NewType, TypeVar, cast

from . import _library
from ._errors import Error

Token = NewType("Token", int)
"""Stands for a range on another thread. It may outlive the range."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Range:
    """Open inside `with`, or during each call of a function that it decorates."""

    __slots__ = ("_name", "_number", "_parent", "_token", "_open")

    def __init__(self, name: str, number: int | None = None, parent: Token | None = None) -> None:
        if not isinstance(name, str):
            raise Error(f'A range needs a name, as in gpuprof.range("step"), and got {name!r}.')
        if number is not None and not -(2**63) <= operator.index(number) < 2**63:
            raise Error(f"The number of the range {name!r} does not fit into 64 bits.")
        if parent is not None and not isinstance(parent, int):
            raise Error(
                f"The parent of the range {name!r} cannot be a {type(parent).__name__}. "
                "Give the token of a range, as in parent=step.token."
            )
        self._name = name
        self._number = number
        self._parent = parent
        self._token = 0
        self._open = False

    def __enter__(self) -> Range:
        if self._open:
            raise Error(f"This range {self._name!r} is open. Call gpuprof.range() for another.")
        if (library := _library.if_any()) is not None:
            number = None if self._number is None else ctypes.c_int64(self._number)
            name = _library.name_bytes(self._name)
            self._token = library.gpuprof_range_begin(name, number, self._parent or 0)
        self._open = True
        return self

    def __exit__(self, *exception: object) -> None:
        if self._open and self._token != 0:
            _library.required().gpuprof_range_end(self._token)
        self._open = False

    def __call__(self, function: _Function) -> _Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise Error(
                f"The range {self._name!r} would end before its generator begins. "
                "Use `with` inside the generator."
            )
        if inspect.iscoroutinefunction(function):
            raise Error(
                f"The range {self._name!r} would own what other tasks launch while its coroutine "
                "waits. Use `with` around the code between two awaits."
            )

        @functools.wraps(function)
        def called(*arguments: Any, **keywords: Any) -> Any:
            with Range(self._name, self._number, self._parent):
                return function(*arguments, **keywords)

        return cast(_Function, called)

    @property
    def token(self) -> Token:
        """Give it as another thread's `parent`, and this range owns that one's work too."""
        return Token(self._token)

    def declare_bytes(self, count: int) -> None:
        """What the range's GPU work must read and write, for its Bandwidth(). Calls add up."""
        if self._takes_declaration(count):
            _library.required().gpuprof_range_declare_bytes(self._token, int(count))

    def declare_flops(self, count: float) -> None:
        """What the range's GPU work must compute, for its FlopRate(). Calls add up."""
        if self._takes_declaration(count):
            _library.required().gpuprof_range_declare_flops(self._token, count)

    def _takes_declaration(self, count: float) -> bool:
        if not self._open:
            raise Error(f"The range {self._name!r} is not open. Declare its work inside `with`.")
        if not 0 <= count < 2**64:
            raise Error(f"The range {self._name!r} cannot declare {count}. Give 0 or more.")
        return self._token != 0


def range(name: str, number: int | None = None, *, parent: Token | None = None) -> Range:
    """GPU work belongs to the ranges that were open on the thread that launched it.

    `number` may be a step or a request's id. While nothing records, a range does nothing.
    """
    return Range(name, number, parent)
