"""Copies of real videos in which every frame is a keyframe, so that decord reads them exactly."""

from dataclasses import dataclass
from pathlib import Path

import av

from rcot.runtime.errors import InputError
from rcot.video import Video
from rcot.video.encoding import write_video

COPY_OF = "rcot's copy of "  # and then the source's identity, in a copy's comment


@dataclass(frozen=True)
class Prepared:
    """`dropped` is the reason, for a file that has no copy.

    `damaged` lists the source's damaged frames, which the copy shows as they were decoded.
    """

    source: str
    copy: str | None = None
    frames: int = 0
    reader: str | None = None
    dropped: str | None = None
    damaged: tuple[int, ...] = ()


def prepare_videos(source: Path, out: Path) -> list[Prepared]:
    """Copy every video under `source`, upright and at its own size, unless `out` has it already."""
    if not source.is_dir():
        raise InputError(f"{source}: no such folder")
    names = sorted(path.relative_to(source) for path in source.rglob("*") if path.is_file())
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    return [_prepare(source, name, out) for name in visible]


def _prepare(source: Path, name: Path, out: Path) -> Prepared:
    try:
        video = Video(source / name)
    except InputError as error:
        return Prepared(name.as_posix(), dropped=str(error).split(f"{name.name}: ", 1)[-1])
    if len(video) < 2:
        return Prepared(name.as_posix(), dropped="it is a single picture")
    copy = out / f"{name}.mp4"  # the old suffix stays, or a.mov and a.mkv would collide
    comment = COPY_OF + video.identity
    if not copy.exists() or _is_outdated(copy, comment):
        copy.parent.mkdir(parents=True, exist_ok=True)
        partial = copy.with_name(f".{copy.name}")
        write_video(
            partial,
            video,
            video.fps,
            for_sampling=True,
            time=video.time,
            pixel_aspect=video.pixel_aspect,
            comment=comment,
        )
        partial.replace(copy)
    made = Video(copy)
    if (len(made), made.width, made.height) != (len(video), video.width, video.height):
        raise InputError(f"{copy} is not a copy of {video.path}; move it, or choose another folder")
    return Prepared(
        source=name.as_posix(),
        copy=f"{name.as_posix()}.mp4",
        frames=len(made),
        reader=made.reader,
        damaged=video.damaged,
    )


def _is_outdated(copy: Path, comment: str) -> bool:
    """Whether rcot made it from other content. A file that does not say so is never replaced."""
    try:
        with av.open(str(copy)) as container:
            stored = container.metadata.get("comment", "")
    except av.FFmpegError:
        return False  # opening it as a video gives the cause
    return stored.startswith(COPY_OF) and stored != comment
