"""Results made without a model."""

import numpy as np
from clips import numbered, save_frames

import rcot


def clip(folder, numbers=range(3)):
    return rcot.Video(save_frames(folder, map(numbered, numbers)))


def result(video, /, query="the cup", left=5, **fields):
    """A square of 15 x 20 pixels at (`left`, 10) on each frame; none if `left` is None."""
    masks = rcot.Masks(video)
    if left is not None:
        mask = np.zeros((video.height, video.width), np.uint8)
        mask[10:30, left : left + 15] = 1
        for frame in range(len(video)):
            masks[frame] = mask
    fields = {"outcome": "found", "visible": masks.visible(), "video": video.info} | fields
    return rcot.Result(video, masks, rcot.Trace(query=query, **fields))


def left_of(result):
    return int(result.masks[0].any(axis=0).argmax())


def contents(folder):
    """Each file's bytes, without rcot's own bookkeeping."""
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if name[0] != "."}
