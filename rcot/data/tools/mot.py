"""MOT's boxes. A line is frame, id, left, top, width, height, confidence, and then more.

MOTChallenge counts frames and pixels from 1. CVAT's export (Datumaro's `MotSeqGtExporter`) counts
pixels from 0, and numbers a frame by its image's name if that is a number.
"""

import configparser
import csv
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from rcot.data.text import read_annotations, read_text
from rcot.data.tools.rectangles import Rectangle, Size
from rcot.data.tools.shapes import Clip, Frame, Numbering, Shape
from rcot.video import image_files

# What each column may be called in a header, once only its letters are left.
COLUMNS = {
    "frame": "frame.*",
    "id": ".*id|track.*",
    "left": "(bb|bbox)?x|xmin|.*left",
    "top": "(bb|bbox)?y|ymin|.*top",
    "width": "(bb|bbox)?w|.*width",
    "height": "(bb|bbox)?h|.*height",
    "confidence": ".*conf.*|.*score|flag|notignored",
}
OF_CVAT: tuple[Numbering, ...] = ("natural", "lexicographical", "name")


def read_mot(path: Path, pixels_from: str | None, encoding: str | None) -> list[Clip]:
    lines = _read_lines(path, encoding)
    labels = _read_labels(path, encoding)
    # CVAT's ninth and last column says whether the box is occluded, always as 0.0 or 1.0.
    has_cvats_columns = all(cells[8:] in (["0.0"], ["1.0"]) for cells in lines.values())
    sequence = _read_sequence(path, encoding)
    has_world_columns = any(len(cells) > 9 for cells in lines.values())
    is_cvats = (bool(labels) or has_cvats_columns) and not sequence and not has_world_columns
    origin = 0 if is_cvats else 1
    if pixels_from:
        origin = int(pixels_from)
    size = None
    if "imwidth" in sequence:
        size = int(sequence["imheight"]), int(sequence["imwidth"])

    frames: dict[int, Frame] = {}
    seen = set()
    for line, cells in lines.items():
        try:
            numbers = [float(cell.replace(",", ".")) for cell in cells]
            number, id_, left, top, width, height, *more = numbers
        except ValueError as error:
            raise ValueError(f"line {line} is not frame, id, left, top, width, height") from error
        if not (number.is_integer() and id_.is_integer()):
            raise ValueError(f"line {line} has a frame or an id that is not a whole number")
        frame = frames.setdefault(int(number), Frame(int(number), [], size))
        is_ignored = bool(more) and more[0] == 0  # by its confidence
        label = ""
        if len(more) >= 2 and more[1] > 0 and (labels or not has_world_columns):
            label = labels.get(int(more[1]), f"class {more[1]:g}")
        track = int(id_) if id_ >= 0 else None
        if track is not None and not is_ignored and (number, track, label) in seen:
            raise ValueError(f"line {line} is a second box of track {track} on frame {number:g}")
        if not is_ignored:
            seen.add((number, track, label))
        draw = partial(_draw, left - origin, top - origin, width, height)
        frame.shapes.append(Shape("box", draw, (label,), track, is_ignored=is_ignored))

    length = int(sequence["seqlength"]) if "seqlength" in sequence else None
    clip = Clip((), list(frames.values()), first=1, length=length, is_sparse=True)
    return [_as_cvat_numbers_it(clip, path) if is_cvats else clip]


def _as_cvat_numbers_it(clip: Clip, path: Path) -> Clip:
    """Only the images that were exported with it show which frames the task had."""
    folder = path.parent.parent / "img1"
    names = []
    if path.parent.name == "gt" and folder.is_dir():
        names = [image.stem for image in image_files(folder)]
    listed = {frame.key: frame for frame in clip.frames}
    if names and all(re.fullmatch(r"frame_\d+", name) for name in names):
        if not listed.keys() <= set(range(1, len(names) + 1)):
            raise ValueError(f"it has boxes on more frames than {folder} has images")
        frames = []
        for place, name in enumerate(names, 1):
            frame = listed.get(place, Frame(place))
            frames.append(replace(frame, key=int(name.removeprefix("frame_"))))
        return Clip((), frames, ("natural", "name"))
    if names and all(name.isdecimal() for name in names):
        blank: dict[str | int, Frame] = {int(name): Frame(int(name)) for name in names}
        return Clip((), list((blank | listed).values()), OF_CVAT, first=1, length=len(names))
    return replace(clip, numberings=OF_CVAT, length=len(names) or None)


def _read_lines(path: Path, encoding: str | None) -> dict[int, list[str]]:
    """The cells of each line that holds a box, by the line's number."""
    texts = read_text(path, encoding).splitlines()
    delimiter = next((mark for mark in ";\t," if any(mark in text for text in texts[:9])), " ")
    lines: dict[int, list[str]] = {}
    for line, row in enumerate(csv.reader(texts, delimiter=delimiter, skipinitialspace=True), 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if not cells or cells[0] == "sep=":
            continue
        if not lines and re.match(r"(?i)\W*frame", cells[0]):
            _check_header(cells)
        else:
            lines[line] = cells
    return lines


def _check_header(cells: list[str]) -> None:
    for cell, pattern in zip(cells, COLUMNS.values(), strict=False):
        if not re.fullmatch(pattern, re.sub("[^a-z]", "", cell.lower())):
            expected = ", ".join(COLUMNS)
            raise ValueError(f"its columns must start with {expected}, but one is {cell[:40]!r}")


def _read_labels(path: Path, encoding: str | None) -> dict[int, str]:
    """The classes' names by their numbers, from the file that CVAT or Datumaro puts beside it."""
    listing = path.with_name("labels.txt")
    meta = path.parent.parent / "dataset_meta.json"
    names = []
    if listing.is_file():
        names = read_text(listing, encoding).splitlines()
    elif path.parent.name == "gt" and meta.is_file():
        names = read_annotations(meta, dict, encoding)["labels"]
    return {number: name.strip() for number, name in enumerate(names, 1)}


def _read_sequence(path: Path, encoding: str | None) -> dict[str, str]:
    """What MOTChallenge's seqinfo.ini says of the video."""
    file = path.parent.parent / "seqinfo.ini"
    if path.parent.name != "gt" or not file.is_file():
        return {}
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(file, encoding), str(file))
    except configparser.Error as error:
        raise ValueError(str(error)) from error
    return dict(parser["Sequence"])


def _draw(left: float, top: float, width: float, height: float, size: Size) -> Rectangle:
    return Rectangle.at(left, top, width, height)
