"""Ref-DAVIS17 in the layout of its downloads: DAVIS 2017 and Khoreva et al.'s expressions."""

import re
from collections.abc import Iterator
from pathlib import Path

from rcot.data.benchmarks import read_youtube
from rcot.data.real import RealExpression
from rcot.data.text import first_of, plain_name, read_text
from rcot.data.truth import PngTruth
from rcot.runtime.errors import InputError
from rcot.video.folder import image_files, in_order

# An expression's id is 4 x its object's position + its file's position here, as in ReferFormer.
TEXT_FILES = (
    "Davis17_annot1.txt",
    "Davis17_annot1_full_video.txt",
    "Davis17_annot2.txt",
    "Davis17_annot2_full_video.txt",
)
# The official text files misspell three videos.
MISSPELT = {"clasic-car": "classic-car", "dog-scale": "dogs-scale", "motor-bike": "motorbike"}


def read_ref_davis(root: Path, split: str) -> list[RealExpression]:
    """The split's expressions, by video and id. `root` is DAVIS/ or the folder that holds it."""
    if (root / "meta_expressions").is_dir() and not (root / "DAVIS").is_dir():
        return read_youtube(root, split, "ref-davis")
    images = first_of(root, "JPEGImages/480p", "DAVIS/JPEGImages/480p")
    davis = images.parent.parent
    annotations = first_of(davis, "Annotations_unsupervised/480p", "Annotations/480p")
    texts = first_of(davis, "davis_text_annotations", "../davis_text_annotations")
    listing = first_of(davis, f"ImageSets/2017/{'val' if split == 'valid' else split}.txt")
    videos: dict[str, str] = {}  # the text files may spell a name in another letter case
    for where, line in _lines(listing):
        other = videos.setdefault(line.casefold(), plain_name(line, where))
        if other != line:
            raise InputError(f"{where}: {line} and {other} differ only in case; rename one")

    queries: dict[tuple[str, int], str] = {}  # by video and id
    files = {file.name.casefold(): file for file in texts.iterdir()}
    for position, name in enumerate(TEXT_FILES):
        file = files.get(name.casefold())
        if not file:
            continue
        for where, line in _lines(file):
            video, number, query = _parse(where, line)
            if video not in videos:
                continue  # the text files cover every split
            video = videos[video]
            id_ = 4 * (number - 1) + position
            if queries.setdefault((video, id_), query) != query:
                raise InputError(f"{where}: a second expression for {video}, object {number}")
    if not queries:
        raise InputError(f"{texts}: no {TEXT_FILES[0]} or the like names a video in {listing}")
    names = {video: _frames(images / video, annotations / video) for video, _ in queries}
    return [
        RealExpression(
            "ref-davis",
            video,
            str(id_),
            query,
            images / video,
            names[video],
            PngTruth(annotations / video, (id_ // 4 + 1,)),
        )
        for (video, id_), query in sorted(queries.items())
    ]


def _frames(images: Path, annotations: Path) -> tuple[str, ...] | None:
    """Those that have an image or a mask, so that the lack of either comes to light."""
    stems = []
    for folder in (images, annotations):
        if folder.is_dir():
            stems += [file.stem for file in image_files(folder)]
    return tuple(in_order(stems)) or None


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, and where it stands."""
    try:
        text = read_text(file)
    except InputError:
        if "annot2" not in file.name.lower():
            raise
        text = read_text(file, "latin-1")  # the second annotator's files were published so
    lines = text.splitlines()
    if lines and text.endswith(lines[-1]) and lines[-1].count('"') == 1:
        raise InputError(f"{file}, line {len(lines)}: the file is cut off inside an expression")
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if line:
            yield f"{file}, line {number}", line


def _parse(where: str, line: str) -> tuple[str, int, str]:
    match = re.fullmatch(r"([\w][\w.-]*)\s+0*([1-9]\d{0,2})\s+(.*)", line)
    query = " ".join(match[3].strip('"“”').split()) if match else ""
    if not (match and query):
        raise InputError(f'{where}: expected VIDEO OBJECT "expression", not {line[:80]!r}')
    video = match[1].casefold()
    return MISSPELT.get(video, video), int(match[2]), query
