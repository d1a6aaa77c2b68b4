"""CSV tables as people save them, and cells that a spreadsheet will not run."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rcot.data.text import read_text
from rcot.runtime.errors import InputError
from rcot.runtime.io import write_text

_FORMULA = re.compile(r"'*([\t\r\n]|\s*[=+\-@＝＋－＠])")


def escape(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


class Table:
    """The columns `filled` and `others` must be there, and the former have no empty cell.

    Names are in lower case. `text` stands in for a file that is yet to be written.
    """

    def __init__(
        self, path: Path, filled: Sequence[str], others: Sequence[str] = (), text: str | None = None
    ) -> None:
        text = read_text(path) if text is None else text
        self.path, self.filled, needed = path, filled, " and ".join([*filled, *others])
        if not (head := re.search(rf"(?im)^.*\b{filled[-1]}\b.*$", text)):
            raise InputError(f"{path}: the first row must name the columns {needed}")
        self._above = text[: head.start()]  # blank rows, a title, or Excel's sep=
        self.delimiter, skipped = max(",;\t", key=head[0].count), self._above.count("\n")
        source = io.StringIO(text[head.start() :], newline="")
        csv.field_size_limit(2**31 - 1)  # a model's reply may be very long
        reader = csv.reader(source, delimiter=self.delimiter, strict=True, skipinitialspace=True)
        try:
            self._head = next(reader)
            rows = ((reader.line_num + skipped, cells) for cells in reader)
            self._rows = [(line, cells) for line, cells in rows if "".join(cells).strip()]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num + skipped}: {error}") from error
        names = self.names
        if not {*filled, *others} <= {*names} or len({*names} - {""}) < sum(map(bool, names)):
            raise InputError(f"{path}: the first row must name {needed}, each once")

    @property
    def names(self) -> list[str]:
        return [name.strip().lower() for name in self._head]

    def __iter__(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Where each row that is not blank stands, and its cells."""
        names = self.names
        for line, written in self._rows:
            where, cells = f"{self.path}, line {line}", [unescape(c.strip()) for c in written]
            if any(cells[len(names) :]):
                raise InputError(
                    f"{where}: more cells than columns; put text with a comma in quotes"
                )
            row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            if not all(row[name] for name in self.filled):
                raise InputError(f"{where}: the {' or the '.join(self.filled)} is empty")
            yield where, row

    def save(self, position: int, changes: Mapping[str, str]) -> None:
        """Write it as UTF-8 with these cells in one row, which may be a new last one."""
        self._head += [name for name in changes if name not in self.names]
        self._rows += [(0, [])] * (position == len(self._rows))
        cells = self._rows[position][1]
        cells += [""] * (len(self._head) - len(cells))
        for name, cell in changes.items():
            cells[self.names.index(name)] = escape(cell)
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows(
            [self._head, *(c for _, c in self._rows)]
        )
        write_text(self.path, f"\ufeff{self._above}{text.getvalue()}")
