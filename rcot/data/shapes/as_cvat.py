"""The shapes world as a user's own dataset would be: frames, CVAT's export, and a table."""

import os
import random
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from rcot.data.shapes.dataset import save_frames
from rcot.data.shapes.queries import choose_queries
from rcot.data.shapes.scene import LENGTH, Scene
from rcot.data.shapes.script import make_scene
from rcot.runtime.io import write_text
from rcot.video.masks import bounding_box


def write_example_dataset(root: str | os.PathLike[str], videos: Mapping[str, int]) -> None:
    """A `custom` dataset with so many drawn videos in each split."""
    for split, count in videos.items():
        rows = ["video,query,objects,evidence"]
        for index in range(count):
            name, rng = f"{split}-{index:03}", random.Random(f"example {split} {index}")
            save_frames(scene := make_scene(rng), Path(root, "videos", name))
            (folder := Path(root, "masks", name)).mkdir(parents=True, exist_ok=True)
            ElementTree(_annotations(scene)).write(folder / "annotations.xml", "utf-8", True)
            for query in choose_queries(scene, index, rng):
                objects, evidence = (" ".join(map(str, x)) for x in (query.targets, query.evidence))
                rows.append(f"{name},{query.text},{objects or 'none'},{evidence}")
        write_text(Path(root, f"{split}.csv"), "\n".join(rows) + "\n")


def _annotations(scene: Scene) -> Element:
    root, frames = Element("annotations"), [scene.ids(frame) for frame in range(LENGTH)]
    SubElement(SubElement(SubElement(root, "meta"), "task"), "size").text = str(LENGTH)
    for number, thing in enumerate(scene.things):
        track = SubElement(root, "track", id=str(number), label=thing.shape)
        for frame, ids in enumerate(frames):
            if box := bounding_box(ids, number + 1):
                x0, y0, x1, y1 = map(int, box)
                pixels = (ids[y0:y1, x0:x1] == number + 1).ravel()
                runs = [0] * int(pixels[0]) + [len([*run]) for _, run in groupby(pixels)]
                place = {"frame": frame, "left": x0, "top": y0, "width": x1 - x0, "height": y1 - y0}
                given = {key: str(value) for key, value in place.items()}
                SubElement(track, "mask", given, outside="0", rle=", ".join(map(str, runs)))
    indent(root)
    return root
