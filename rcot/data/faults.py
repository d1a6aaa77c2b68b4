"""Frames and masks that are missing, cannot be read, or do not match."""

from collections.abc import Sequence

from rcot.data.example import by_clip
from rcot.data.expression import Expression
from rcot.data.real import RealExpression
from rcot.data.truth import RleTruth
from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress
from rcot.video import image_files


def find_faults(expressions: Sequence[Expression]) -> dict[tuple[str, str], list[str]]:
    """The causes for each (video, id) that cannot be used."""
    require_masks(expressions)
    faults = {}
    groups = by_clip(expressions).values()
    for group in progress(groups, "checking", unit="video", delay=2, leave=False):
        videos: dict[object, tuple[list[str], tuple[int, int] | None]] = {}
        for e in group:
            video = e.source, getattr(e, "frames", None)
            if video not in videos:
                videos[video] = _check_video(e)
            video_causes, shape = videos[video]
            causes = video_causes + _check_expression(e, shape)
            if causes:
                faults[e.video, e.id] = causes
    return faults


def usable(expressions: Sequence[Expression]) -> list[Expression]:
    """Those that have truth and can be read. The data stage reports the others."""
    known = [e for e in expressions if e.has_truth]
    real = [e for e in known if isinstance(e, RealExpression)]
    faults = {}
    for dataset in {e.dataset for e in real}:
        faults[dataset] = find_faults([e for e in real if e.dataset == dataset])
    return [e for e in known if (e.video, e.id) not in faults.get(e.dataset, ())]


def frame_count(e: Expression) -> str | None:
    listed = len(e.names())
    on_disk = len(image_files(e.source)) if e.source.is_dir() else 0
    if on_disk > listed:
        return f"{e.video}: {on_disk} images on disk, of which the {listed} listed are used"
    if e.has_truth and len(e.labelled()) != listed:
        return f"{e.video}: {len(e.labelled())} of its {listed} frames have a mask, and are scored"
    return None


def require_frames(expressions: Sequence[Expression]) -> None:
    """Refuse a split none of whose videos is there. One missing video is only a bad item."""
    sources = [e.source for e in expressions if isinstance(e, RealExpression)]
    if sources and not any(source.exists() for source in sources):
        raise InputError(f"none of the split's videos is there, such as {sources[0]}")


def require_masks(expressions: Sequence[Expression]) -> None:
    """Read any file that holds all the masks. If it is broken, that is no one item's fault."""
    for expression in expressions:
        if isinstance(expression, RealExpression) and isinstance(expression.masks, RleTruth):
            for file in filter(None, (expression.masks.file, expression.masks.foreground)):
                if not file.entries:
                    raise InputError(f"{file.path} holds no masks")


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
    causes = []
    if not e.query.strip():
        causes.append(f"{e.video}, id {e.id}: the query is empty")
    try:
        true_shapes = {mask.shape for mask in e.truth()} if e.has_truth else set()
        if shape and true_shapes - {shape}:
            height, width = (true_shapes - {shape}).pop()
            size = f"{width}x{height}"
            right = f"{shape[1]}x{shape[0]}"
            causes.append(f"{e.video}: a true mask is {size}, but its frames are {right}")
        if isinstance(e, RealExpression) and e.has_truth and e.evident:
            _ = e.evidence  # which raises if no evidence frame shows the target
        if isinstance(e, RealExpression) and isinstance(e.masks, RleTruth) and e.masks.foreground:
            e.masks.foreground_area(e.video, len(e.names()) - 1)
    except InputError as error:
        causes.append(str(error))
    return causes
