"""Ref-DAVIS17 in the layout of its downloads: DAVIS 2017 and Khoreva et al.'s expressions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rcot.errors import InputError
from rcot.masks import read_mask
from rcot.video import Video, image_files

# An expression's id is 4 x its object's position + its file's position here, as in ReferFormer.
TEXT_FILES = (
    "Davis17_annot1.txt",
    "Davis17_annot1_full_video.txt",
    "Davis17_annot2.txt",
    "Davis17_annot2_full_video.txt",
)
# The official text files misspell three videos.
MISSPELT = {"clasic-car": "classic-car", "dog-scale": "dogs-scale", "motor-bike": "motorbike"}


@dataclass(frozen=True)
class Expression:
    video: str
    id: str
    query: str
    frames: Path  # a folder of images
    annotations: Path  # a folder of palette PNGs, named like the frames
    objects: tuple[int, ...]

    def open(self) -> Video:
        return Video(self.frames)

    def names(self) -> list[str]:
        return [file.stem for file in image_files(self.frames)]

    def truth(self) -> Iterator[NDArray[np.bool_]]:
        seen = False
        for name in self.names():
            mask = np.isin(read_mask(self.annotations / f"{name}.png"), self.objects)
            seen |= bool(mask.any())
            yield mask
        if not seen:  # or an empty prediction would score 1
            raise InputError(f"{self.annotations}: no mask holds object {self.objects[0]}")


def read_ref_davis(root: Path, split: str) -> list[Expression]:
    """The split's expressions, by video and id. `root` is DAVIS/ or the folder that holds it."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    images = _first(root, "JPEGImages/480p", "DAVIS/JPEGImages/480p")
    davis = images.parent.parent
    annotations = _first(davis, "Annotations_unsupervised/480p", "Annotations/480p")
    texts = _first(davis, "davis_text_annotations", "../davis_text_annotations")
    listing = _first(davis, f"ImageSets/2017/{'val' if split == 'valid' else split}.txt")
    videos = {line.casefold(): line for _, line in _lines(listing)}

    found: dict[tuple[str, int], Expression] = {}
    files = {file.name.casefold(): file for file in texts.iterdir()}
    for position, name in enumerate(TEXT_FILES):
        file = files.get(name.casefold())
        for where, line in _lines(file) if file else ():
            video, number, query = _parse(where, line)
            if video not in videos:
                continue  # the text files cover every split
            video, id_ = videos[video], 4 * (number - 1) + position
            new = Expression(video, str(id_), query, images / video, annotations / video, (number,))
            if found.setdefault((video, id_), new) != new:
                raise InputError(f"{where}: a second expression for {video}, object {number}")
    if not found:
        raise InputError(f"{texts}: no {TEXT_FILES[0]} or the like names a video in {listing}")
    expressions = [found[key] for key in sorted(found)]
    for expression in {e.video: e for e in expressions}.values():
        _check_files(expression)
    return expressions


def _first(folder: Path, *choices: str) -> Path:
    for choice in choices:
        if (folder / choice).exists():
            return folder / choice
    raise InputError(f"{folder} has no {' or '.join(choices)}")


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, and where it stands."""
    data = file.read_bytes()
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:  # the second annotator's official files are not UTF-8
        text = data.decode("cp1252", errors="replace")
    lines = text.splitlines()
    if lines and text.endswith(lines[-1]) and lines[-1].count('"') == 1:
        raise InputError(f"{file}, line {len(lines)}: the file is cut off inside an expression")
    for number, line in enumerate(lines, 1):
        if line := line.strip().strip("\0\x1a"):
            yield f"{file}, line {number}", line


def _parse(where: str, line: str) -> tuple[str, int, str]:
    match = re.fullmatch(r"([\w][\w.-]*)\s+0*([1-9]\d{0,2})\s+(.*)", line)
    query = " ".join(match[3].strip('"“”').split()) if match else ""
    if not (match and query):
        raise InputError(f'{where}: expected VIDEO OBJECT "expression", not {line[:80]!r}')
    video = match[1].casefold()
    return MISSPELT.get(video, video), int(match[2]), query


def _check_files(expression: Expression) -> None:
    if not (expression.frames.is_dir() and expression.names()):
        raise InputError(f"{expression.frames}: the split lists this video, but it has no frames")
    for name in expression.names():
        if not (expression.annotations / f"{name}.png").is_file():
            raise InputError(f"{expression.annotations / name}.png: the true mask is missing")
