"""Small `custom` datasets whose truth is a labelling tool's export."""

import csv
import json

import numpy as np
from PIL import Image

import rcot
from rcot.data.custom import read_custom

HEIGHT, WIDTH = 96, 128


def add_frames(root, names, video="lab"):
    """`names` may be a count, for frames from 00000 on."""
    if isinstance(names, int):
        names = [f"{frame:05}" for frame in range(names)]
    folder = root / "videos" / video
    folder.mkdir(parents=True)
    for name in names:
        Image.new("RGB", (WIDTH, HEIGHT)).save(folder / f"{name}.png")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def row(root, objects, video="lab", **cells):
    """The expression of a table that has this one row."""
    cells = {"video": video, "query": "it", "objects": objects, **cells}
    with open(root / "val.csv", "w", newline="") as file:
        csv.writer(file).writerows([cells.keys(), cells.values()])
    return read_custom(root, "val")[0]


def lefts(expression):
    """The leftmost column of the truth on each labelled frame, or None where it is empty."""
    columns = {}
    for frame, mask in zip(expression.labelled(), expression.truth(), strict=True):
        columns[expression.names()[frame]] = int(mask.any(axis=0).argmax()) if mask.any() else None
    return columns


def filled(left, top, right, bottom):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top:bottom, left:right] = True
    return mask


def j_of(root, masks):
    """The score of these masks of frames 0, 1 and so on, against the table's one row."""
    folder = root / "predicted/lab/0"
    folder.mkdir(parents=True, exist_ok=True)
    for frame, mask in enumerate(masks):
        Image.fromarray(mask).save(folder / f"{frame:05}.png")
    out = root / f"scores-{len(list(root.iterdir()))}"
    return rcot.score("custom", root, root / "predicted", out)["J"]
