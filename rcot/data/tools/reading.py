"""The columns of a dataset's table that settle what an export leaves open."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Literal

from rcot.data.text import whole
from rcot.data.tools.shapes import Numbering
from rcot.runtime.io import validate


@dataclass(frozen=True)
class Reading:
    """Each is None where the cell is empty. docs/own-data.md describes them."""

    numbering: Numbering | None = None
    exported_as: str | None = None
    annotator: str | None = None
    pixels_from: Literal["0", "1"] | None = None

    @classmethod
    def from_row(cls, row: Mapping[str, str], where: str) -> "Reading":
        names = [field.name for field in fields(cls)]
        cells = {name: whole(row[name]) for name in names if row.get(name)}
        if "numbering" in cells:
            cells["numbering"] = cells["numbering"].lower()
        reading: Reading = validate(cells, cls, where)
        return reading
