"""HTML for notebooks. Names come from the profiled program, so all text goes through `escaped`."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence


def escaped(value: object) -> str:
    return html.escape(str(value))


def element(tag: str, value: object) -> str:
    return f"<{tag}>{escaped(value)}</{tag}>"


def block(parts: Iterable[str]) -> str:
    # The classes keep a notebook from reading what stands between two dollar signs as TeX.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def preformatted(text: str) -> str:
    return block([element("pre", text)])


def table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(element("th", name) for name in header)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return (
        f"<table>{element('caption', caption)}"
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f'<td style="text-align: left; white-space: pre-wrap">{escaped(value)}</td>'
    return element("td", "" if value is None else value)
