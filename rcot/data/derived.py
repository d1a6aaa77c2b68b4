"""A `custom` dataset of queries that are derived by formula from another one's true masks."""

import os
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rcot.data.custom import COLUMNS
from rcot.data.formulas import FEWEST, Derived, TrueTrack, derive
from rcot.data.real import RealExpression
from rcot.data.table import Table
from rcot.policy.replies import MalformedReply
from rcot.policy.tracks.camera import Background, Motion, carried
from rcot.policy.tracks.plan import Plan
from rcot.runtime.errors import InputError
from rcot.runtime.io import writing
from rcot.video import Frame
from rcot.video.folder import image_files
from rcot.video.masks import MAX_TARGETS, Mask, bounding_box, write_mask


@dataclass(frozen=True)
class View:
    """A change to every frame of a video.

    Args:
        name: Is added to the names of its clips.
        flipped: Whether left and right are swapped.
        crop: The left and the right edge of the part that is kept, as shares of the width.

    >>> View("left-half", crop=(0, 0.5))
    """

    name: str
    flipped: bool = False
    crop: tuple[float, float] = (0, 1)

    def of(self, image: NDArray[Any]) -> NDArray[Any]:
        left, right = (round(share * image.shape[1]) for share in self.crop)
        part = image[:, left:right]
        return np.ascontiguousarray(part[:, ::-1] if self.flipped else part)


PLAIN = View("plain")
VIEWS = (PLAIN, View("flipped", flipped=True), View("cropped", crop=(0.25, 0.85)))


def write_derived(
    groups: Sequence[RealExpression],
    out: str | os.PathLike[str],
    views: Mapping[str, Sequence[View]] | None = None,
    most: int = 8,
) -> int:
    """Write clips and their queries to a new folder, as the split `val`, and count the queries.

    Each view of a video is played forwards, backwards, twice as fast, and in parts. These clips
    link to the same image files, so what is cached for a frame serves them all.

    Args:
        groups: Rows of a `custom` table. The `plan` of each is a name, such as `animal: dog`, and
            its `objects` are all those in the video that the name fits.
        out: A folder that is empty or does not exist yet.
        views: For each video, by its name, the views of it. One that is not named gets `VIEWS`.
        most: The most queries about one clip. They are drawn at random, the same way each time.

    >>> write_derived(BENCHMARKS["custom"].examples("data/lab", "names"), "data/lab-derived")
    """
    out = Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is in the way; derived clips need a new or an empty folder")
    videos: dict[str, dict[Plan, RealExpression]] = {}
    for group in groups:
        videos.setdefault(group.video, {})[_subject(group)] = group.only_labelled()

    rows = []
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        for video, subjects in videos.items():
            for view in (views or {}).get(video, VIEWS):
                rows += _write_view(subjects, view, out, most)
    table = Table(out / "val.csv", COLUMNS, text=",".join(COLUMNS))
    for position, row in enumerate(rows):
        table.change(position, row)
    table.save()
    return len(rows)


def _subject(group: RealExpression) -> Plan:
    where = f"{group.video}, expression {group.id}"
    try:
        subject = Plan.parse(group.plan)
    except MalformedReply as error:
        raise InputError(f"{where}: {error}") from error
    if not subject.phrase or subject.steps or subject.also:
        raise InputError(f"{where}: its plan must be only a name, such as 'animal: dog'")
    if not _ids(group):
        raise InputError(f"{where}: its objects must be listed one by one")
    return subject


def _ids(group: RealExpression) -> Sequence[int | str]:
    return (group.masks.ids or ()) if group.masks else ()


def _write_view(
    subjects: Mapping[Plan, RealExpression], view: View, out: Path, most: int
) -> list[dict[str, str]]:
    """Write the clips of one view of one video, and return their rows."""
    first = next(iter(subjects.values()))
    ids = list(dict.fromkeys(id_ for group in subjects.values() for id_ in _ids(group)))
    if len(ids) > MAX_TARGETS:
        raise InputError(f"{first.video} has more than {MAX_TARGETS} objects")
    numbers = {id_: number for number, id_ in enumerate(ids, 1)}
    name = f"{first.video}-{view.name}"
    files, tracks = _write_frames(list(subjects.values()), numbers, view, out / "frames" / name)

    rows = []
    for timing, frames in _timings(len(files)).items():
        clip = f"{name}-{timing}"
        named = {}
        for subject, group in subjects.items():
            named[subject] = {numbers[id_]: tracks[numbers[id_]].on(frames) for id_ in _ids(group)}
        queries = _sample(derive(named), most, random.Random(clip))
        if queries:
            _link(files[frames], out, clip)
        for query, plan, objects, kind in queries:
            row = {"video": clip, "query": query, "objects": " ".join(map(str, objects)) or "none"}
            rows.append(row | {"kind": kind, "scene": first.video, "plan": str(plan)})
    return rows


def _timings(length: int) -> dict[str, slice]:
    """The frames of each clip. One that would be too short to show anything is left out."""
    third = length // 3
    timings = {
        "forwards": slice(None),
        "reversed": slice(None, None, -1),
        "fast": slice(None, None, 2),
        "early": slice(length - third),
        "late": slice(third, None),
        "early-reversed": slice(length - third - 1, None, -1),
    }
    return {name: part for name, part in timings.items() if len(range(length)[part]) >= 2 * FEWEST}


def _sample(queries: Sequence[Derived], most: int, rng: random.Random) -> list[Derived]:
    """One of each kind in turn, as ranks and absent events would outnumber the rest."""
    kinds: dict[str, list[Derived]] = {}
    for query in rng.sample(queries, len(queries)):
        kinds.setdefault(query.kind, []).append(query)
    present = sum(bool(query.objects) for query in queries)
    kinds["absent"] = kinds.get("absent", [])[: 1 + present // 4]
    in_turn = [kind[turn] for turn in range(most) for kind in kinds.values() if turn < len(kind)]
    return in_turn[:most]


def _write_frames(
    groups: Sequence[RealExpression], numbers: Mapping[int | str, int], view: View, folder: Path
) -> tuple[list[tuple[Path, Path]], dict[int, TrueTrack]]:
    """The files of each frame's picture and mask, and each object's track."""
    folder.mkdir(parents=True)
    video = groups[0].open()
    source = groups[0].source
    is_unchanged = source.is_dir() and not view.flipped and view.crop == (0, 1)
    originals = {file.stem: file for file in image_files(source)} if is_unchanged else {}

    files = []
    boxes = []
    backgrounds = []
    for frame, name in enumerate(video.names):
        pixels = view.of(video[frame])
        mask = view.of(_numbered_mask(groups, numbers, frame, video[frame]))
        picture = originals.get(name, folder / f"{frame:05}.png")
        if not is_unchanged:
            Image.fromarray(pixels).save(picture, compress_level=1)
        write_mask(folder / f"{frame:05}-mask.png", mask)
        files.append((picture, folder / f"{frame:05}-mask.png"))

        found = [bounding_box(mask, number) for number in numbers.values()]
        boxes.append([list(box) if box else [np.nan] * 4 for box in found])
        backgrounds.append(Background.of(pixels, np.array([list(box) for box in found if box])))

    motions = list(map(Motion.between, backgrounds[:-1], backgrounds[1:]))
    size = pixels.shape[1], pixels.shape[0]
    by_object = np.array(boxes, float).swapaxes(0, 1)
    return files, {n: _track(by_object[n - 1], motions, size) for n in numbers.values()}


def _numbered_mask(
    groups: Sequence[RealExpression], numbers: Mapping[int | str, int], frame: int, pixels: Frame
) -> Mask:
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for group in groups:
        for id_, covered in zip(_ids(group), group.objects(frame), strict=True):
            if covered.shape != mask.shape:
                raise InputError(f"{group.video}: its true masks and its frames differ in size")
            mask[covered] = numbers[id_]
    return mask


def _track(boxes: NDArray[Any], motions: Sequence[Motion], size: tuple[int, int]) -> TrueTrack:
    pans = [0.0]
    zooms = [0.0]
    latest = np.array([0, 0, *size])  # stands in for its box where it is hidden
    for box, motion in zip(boxes, motions, strict=False):
        if not np.isnan(box).any():
            latest = box
        centre = (latest[:2] + latest[2:]) / 2
        pans.append((carried(centre, motion.matrix) - centre + motion.stray(latest))[0])
        zooms.append(np.log(np.linalg.det(motion.matrix[:2, :2])) / 2)
    return TrueTrack(boxes, np.cumsum(pans), np.cumsum(zooms), size)


def _link(files: Sequence[tuple[Path, Path]], out: Path, clip: str) -> None:
    for frame, pair in enumerate(files):
        for top, file in zip(("videos", "masks"), pair, strict=True):
            link = out / top / clip / f"{frame:05}{file.suffix}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(file.resolve(), link.parent.resolve()))
