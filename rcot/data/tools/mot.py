"""MOTChallenge's boxes: frame from 1, id, left, top, width, height, confidence, class."""

import csv
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from rcot.data.text import read_text
from rcot.data.tools.shapes import Labelled, Shape, box


def read_mot(path: Path) -> list[Labelled]:
    """A box whose confidence is 0 is one to ignore. CVAT names the classes in labels.txt."""
    listing, frames = path.with_name("labels.txt"), defaultdict(list)
    labels = dict(enumerate(read_text(listing).splitlines(), 1)) if listing.is_file() else {}
    lines = read_text(path).splitlines()
    delimiter = next((mark for mark in ";,\t" if any(mark in line for line in lines[:9])), " ")
    for number, cells in enumerate(
        csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    ):
        if not "".join(cells).strip() or (number == 1 and re.match(r"(?i)\W*frame", cells[0])):
            continue
        while not cells[-1].strip():
            cells.pop()
        try:
            frame, id_, x, y, width, height, *more = (float(c.replace(",", ".")) for c in cells)
        except ValueError as error:
            raise ValueError(f"line {number} is not frame, id, left, top, width, height") from error
        if frame < 1 or frame % 1:
            raise ValueError(f"line {number} is of frame {frame:g}, but MOT counts frames from 1")
        if more[:1] != [0]:
            label = labels.get(int(more[1]), "").strip() if more[1:] else ""
            draw = partial(box, (x, y, x + width, y + height))
            frames[int(frame) - 1].append(Shape(label, int(id_) if id_ >= 0 else None, draw, True))
    return [Labelled("", frame, shapes) for frame, shapes in frames.items()]
