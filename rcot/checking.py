"""Reading all of a split before any model does, and saying what is wrong with it."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from tqdm.auto import tqdm

from rcot.data.expression import Expression
from rcot.data.readers import read_dataset
from rcot.data.real import RealExpression
from rcot.data.truth import RleTruth
from rcot.errors import InputError
from rcot.files import write_bytes
from rcot.render.overlay import paint
from rcot.video import image_files

OVERLAYS = 6  # expressions, spread over the split
SPLITS = {  # those that training videos must stay out of
    "mevis": ("valid_u", "valid", "test"),
    "revos": ("valid",),
    "ref-youtube-vos": ("valid", "test"),
    "ref-davis": ("val",),
    "custom": ("val", "test"),
    "shapes": ("val", "test"),
}
DISTINCT = 8  # characters from which a name is taken to mean one video in any dataset


@dataclass(frozen=True)
class Findings:
    """`problems` spoil a run or its score; `notes` may be as the dataset intends."""

    videos: int
    expressions: int
    problems: list[str]
    notes: list[str]
    overlays: list[Path]


def check(
    dataset: str,
    root: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    split: str = "val",
    against: Iterable[tuple[str, str, str]] = (),
) -> Findings:
    """Read every frame and mask, and draw a few overlays in `out`.

    Videos are looked for on the other side of the dataset's own divide between training and test,
    and in each (dataset, root, split) of `against`.
    """
    expressions = read_dataset(dataset, root, split)
    others = {f"{d} {s}": read_dataset(d, r, s) for d, r, s in against}
    notes = []
    for name in SPLITS.get(dataset, ()) if split == "train" else ("train",) * (dataset in SPLITS):
        try:
            others[f"{dataset} {name}"] = read_dataset(dataset, root, name)
        except InputError as error:
            notes.append(f"not compared with {name}: {error}")
    faults = find_faults(expressions)
    problems = list(dict.fromkeys(cause for causes in faults.values() for cause in causes))
    for name, (named, alike) in ((n, shared_videos(expressions, o)) for n, o in others.items()):
        problems += [f"{video} is also in {name}" for video in named]
        notes += [f"{video} looks the same as {twin} of {name}" for video, twin in alike.items()]
    good = [e for e in expressions if (e.video, e.id) not in faults]
    notes += filter(None, map(_frame_count, {e.video: e for e in good}.values()))
    drawn = draw_overlays(good, Path(out)) if out else []
    return Findings(len(_by_clip(expressions)), len(expressions), problems, notes, drawn)


def find_faults(expressions: Sequence[Expression]) -> dict[tuple[str, str], list[str]]:
    """The causes for each (video, id) that cannot be used."""
    faults = {}
    for group in tqdm(
        _by_clip(expressions).values(), "checking", unit="video", delay=2, leave=False
    ):
        videos: dict[object, tuple[list[str], tuple[int, int] | None]] = {}
        for e in group:
            frames = e.frames if isinstance(e, RealExpression) else None
            if frames not in videos:
                videos[frames] = _check_video(e)
            causes, shape = videos[frames]
            if causes := causes + _check_expression(e, shape):
                faults[e.video, e.id] = causes
    return faults


def survey(splits: Mapping[str, Sequence[Expression]]) -> dict[str, dict[str, list[str]]]:
    """In a profile's real data: what cannot be read, and training videos that are held out too."""
    groups: dict[tuple[str, str], list[Expression]] = defaultdict(list)
    for split, expressions in splits.items():
        for expression in expressions:
            if isinstance(expression, RealExpression):
                groups[expression.dataset, split].append(expression)
    faults, shared = {}, {}
    for (name, split), own in groups.items():
        faults[f"{name} {split}"] = [
            f"{v} {i}: {why[0]}" for (v, i), why in find_faults(own).items()
        ]
        for (other, held), theirs in groups.items():
            if split == "train" != held:
                named, alike = shared_videos(own, theirs)
                shared[f"{name} train, {other} {held}"] = [*named, *alike]
    return {"faults": faults, "shared": shared}


def usable(expressions: Sequence[Expression]) -> list[Expression]:
    """Those that have truth and can be read. The data stage reports the others."""
    known = [e for e in expressions if e.has_truth]
    real = [e for e in known if isinstance(e, RealExpression)]
    faults = {
        name: find_faults([e for e in real if e.dataset == name])
        for name in {e.dataset for e in real}
    }
    return [e for e in known if (e.video, e.id) not in faults.get(e.dataset, ())]


def shared_videos(
    ours: Sequence[Expression], theirs: Sequence[Expression]
) -> tuple[list[str], dict[str, str]]:
    """Our videos that have one of their names; and those that, under another, have their frames."""
    mine, other = _by_clip(ours), _by_clip(theirs)
    if ours[0].dataset == theirs[0].dataset:
        named = [clip for clip in mine if clip in other]
    else:  # ReVOS keeps other datasets' videos in folders of its own
        stems = {Path(clip).name for clip in other if len(Path(clip).name) >= DISTINCT}
        named = [clip for clip in mine if Path(clip).name in stems]
    seen = {_fingerprint(group[0]): clip for clip, group in other.items()}
    prints = {clip: _fingerprint(group[0]) for clip, group in mine.items() if clip not in named}
    return named, {clip: seen[mark] for clip, mark in prints.items() if mark and mark in seen}


def draw_overlays(expressions: Sequence[Expression], out: Path) -> list[Path]:
    step = max(len(expressions) // OVERLAYS, 1)
    paths = []
    for expression in expressions[::step][:OVERLAYS]:
        name = re.sub(r"[^\w-]+", "_", f"{expression.video}-{expression.id}")[-100:]
        sheet = cv2.cvtColor(np.asarray(overlay(expression)), cv2.COLOR_RGB2BGR)
        write_bytes(path := out / f"overlay-{name}.png", cv2.imencode(".png", sheet)[1].tobytes())
        paths.append(path)
    return paths


def overlay(expression: Expression, count: int = 4, width: int = 320) -> Image.Image:
    """The query above its true masks on a few frames, the first and the last among them."""
    video = expression.open()
    frames = expression.labelled() if expression.has_truth else range(len(video))
    chosen = sorted({frames[round(i)] for i in np.linspace(0, len(frames) - 1, count)})
    height = max(round(width * video.height / video.width), 1)
    sheet = Image.new("RGB", (width * count, height + 44), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    title = f"{expression.video} {expression.id}: {expression.query}"
    draw.text((4, 2), title[:200].encode(errors="replace").decode(), "black", font)
    for place, frame in enumerate(chosen):
        image = (
            paint(video[frame], expression.mask(frame)) if expression.has_truth else video[frame]
        )
        sheet.paste(Image.fromarray(image).resize((width - 4, height)), (place * width, 44))
        draw.text((place * width + 4, 24), video.names[frame], "black", font)
    return sheet


def _by_clip(expressions: Sequence[Expression]) -> Mapping[str, list[Expression]]:
    groups = defaultdict(list)
    for expression in expressions:
        groups[expression.clip].append(expression)
    return groups


def _check_video(expression: Expression) -> tuple[list[str], tuple[int, int] | None]:
    try:
        video = expression.open()
    except InputError as error:
        return [str(error)], None
    causes = []
    for frame in range(len(video)):
        try:
            video[frame]
        except InputError as error:
            causes.append(str(error))
    return causes, (video.height, video.width)


def _check_expression(e: Expression, shape: tuple[int, int] | None) -> list[str]:
    causes = [] if e.query.strip() else [f"{e.video}, expression {e.id}: the query is empty"]
    try:
        if e.has_truth and (shapes := {mask.shape for mask in e.truth()} - {shape}) and shape:
            size, right = ("{1}x{0}".format(*each) for each in (shapes.pop(), shape))
            causes.append(f"{e.video}: a true mask is {size}, but its frames are {right}")
        if isinstance(e, RealExpression) and isinstance(e.masks, RleTruth) and e.masks.foreground:
            e.masks.foreground_area(e.video, len(e.names()) - 1)
    except InputError as error:
        causes.append(str(error))
    return causes


def _frame_count(e: Expression) -> str | None:
    listed = len(e.names())
    found = len(image_files(e.source)) if isinstance(e, RealExpression) and e.source.is_dir() else 0
    if found > listed:
        return f"{e.video}: {found} images on disk, of which the {listed} listed are used"
    if e.has_truth and (scored := len(e.labelled())) != listed:
        return f"{e.video}: {scored} of its {listed} frames have a mask, and are scored"
    return None


def _fingerprint(expression: Expression) -> bytes | None:
    """Of its first and last frames' pixels. None if they cannot be read."""
    try:
        video = expression.open()
        return hashlib.sha256(video[0].tobytes() + video[-1].tobytes()).digest()
    except InputError:
        return None
