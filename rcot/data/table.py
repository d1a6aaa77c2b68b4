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
        self.path = path
        self.filled = filled
        text = read_text(path) if text is None else text
        needed = " and ".join([*filled, *others])
        head = re.search(rf"(?im)^.*\b{filled[-1]}\b.*$", text)
        if not head:
            raise InputError(f"{path}: the first row must name the columns {needed}")
        self._above = text[: head.start()]  # blank rows, a title, or Excel's sep=
        self.delimiter = max(",;\t", key=head[0].count)
        self._read(text[head.start() :])
        names = [name for name in self.names if name]
        if not {*filled, *others} <= set(names) or len(set(names)) < len(names):
            raise InputError(f"{path}: the first row must name {needed}, each once")

    @property
    def names(self) -> list[str]:
        return [name.strip().lower() for name in self._head]

    def __iter__(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Where each row that is not blank stands, and its cells."""
        names = self.names
        for line, written in self._rows:
            where = f"{self.path}, line {line}"
            cells = [unescape(cell.strip()) for cell in written]
            if any(cells[len(names) :]):
                raise InputError(
                    f"{where}: more cells than columns; put text with a comma in quotes"
                )
            row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            if not all(row[name] for name in self.filled):
                raise InputError(f"{where}: the {' or the '.join(self.filled)} is empty")
            yield where, row

    def change(self, position: int, changes: Mapping[str, str]) -> None:
        """Put these cells in one row, which may be a new last one. Nothing is written yet."""
        self._head += [name for name in changes if name not in self.names]
        if position == len(self._rows):
            last_line = self._rows[-1][0] if self._rows else 1
            self._rows.append((last_line + 1, []))
        _, cells = self._rows[position]
        cells += [""] * (len(self._head) - len(cells))
        for name, cell in changes.items():
            cells[self.names.index(name)] = escape(cell)

    def save(self) -> None:
        """Write it as UTF-8, with the mark by which Excel knows that."""
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.delimiter)
        writer.writerow(self._head)
        writer.writerows(cells for _, cells in self._rows)
        write_text(self.path, f"\ufeff{self._above}{text.getvalue()}")

    def _read(self, text: str) -> None:
        skipped = self._above.count("\n")
        csv.field_size_limit(2**31 - 1)  # a model's reply may be very long
        source = io.StringIO(text, newline="")
        reader = csv.reader(source, delimiter=self.delimiter, strict=True, skipinitialspace=True)
        self._rows: list[tuple[int, list[str]]] = []
        try:
            self._head = next(reader)
            for cells in reader:
                if "".join(cells).strip():
                    self._rows.append((reader.line_num + skipped, cells))
        except csv.Error as error:
            raise InputError(f"{self.path}, line {reader.line_num + skipped}: {error}") from error
