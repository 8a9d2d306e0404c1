"""One report's table, as the command's JSON gives it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import _html
from ._errors import Error, MissingDataWarning

if TYPE_CHECKING:
    import pandas

_ROWS_IN_A_NOTEBOOK = 50


class Table:
    """Rows by column name, with notes on what they cover. Iterating gives the rows."""

    name: str
    title: str
    columns: list[str]
    """Each with its unit, as in "Total Time (ns)"."""
    rows: list[dict[str, Any]]
    """A cell is a number or a text, or None if it is missing or does not apply."""
    coverage: str
    """Over the sources that it rests on: "complete", "partial", "unavailable" or "off"."""
    notes: list[str]

    def __init__(self, data: Mapping[str, Any], render: Callable[[], str]) -> None:
        self.name = data["report"]
        self.title = data["title"]
        self.columns = data["columns"]
        self.rows = data["rows"]
        self.coverage = data["coverage"]
        self.notes = data["notes"]
        self._short_names: Mapping[str, str] = data.get("short_names", {})
        self._render = render

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __str__(self) -> str:
        return self._render()

    def __repr__(self) -> str:
        return f"<gpuprof.Table {self.name}: {len(self)} rows, {self.coverage}>"

    def to_pandas(self) -> pandas.DataFrame:
        """The rows, with `coverage` and `notes` in the frame's attrs.

        It warns unless the table is complete, since a frame's sums take what is missing for zero.
        """
        try:
            import pandas
        except ImportError as error:
            raise Error("to_pandas needs pandas, which is not installed.") from error

        if self.coverage != "complete":
            message = " ".join([f"The coverage of {self.name} is {self.coverage}.", *self.notes])
            warnings.warn(message, MissingDataWarning, stacklevel=2)
        series = {}
        for column in self.columns:
            cells = [row.get(column) for row in self.rows]
            # pandas would make floats of these, and round the large ones.
            whole_with_holes = {type(cell) for cell in cells} == {int, type(None)}
            series[column] = pandas.Series(cells, dtype="Int64" if whole_with_holes else None)
        frame = pandas.DataFrame(series)
        frame.attrs = {"coverage": self.coverage, "notes": list(self.notes)}
        return frame

    def _repr_html_(self) -> str:
        shown = [
            [self._for_people(row.get(column)) for column in self.columns]
            for row in self.rows[:_ROWS_IN_A_NOTEBOOK]
        ]
        notes = list(self.notes)
        if len(shown) < len(self):
            notes.insert(0, f"These are the first {len(shown)} of {len(self):,} rows.")
        caption = self.title if self.coverage == "complete" else f"{self.title} ({self.coverage})"
        paragraphs = [_html.element("p", note) for note in notes]
        return _html.block([_html.table(caption, self.columns, shown), *paragraphs])

    def _for_people(self, cell: object) -> object:
        return self._short_names.get(cell, cell) if isinstance(cell, str) else cell
