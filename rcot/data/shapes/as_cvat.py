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
from rcot.runtime.output import Output
from rcot.video.masks import bounding_box


def write_example_dataset(
    root: str | os.PathLike[str], videos: Mapping[str, int], *, overwrite: bool = False
) -> None:
    """Write a `custom` dataset of drawn videos.

    Args:
        root: The dataset's folder.
        videos: How many videos each split has.
        overwrite: Whether to replace an earlier example that has been changed since.

    >>> write_example_dataset("data/example", {"train": 8, "val": 2})
    """
    for split, count in videos.items():
        names = [f"{split}-{index:03}" for index in range(count)]
        folders = [f"{kind}/{name}" for kind in ("videos", "masks") for name in names]
        output = Output(Path(root), [*folders, f"{split}.csv"], overwrite=overwrite)
        with output.replacing() as staging:
            rows = ["video,query,objects,evidence"]
            for index, name in enumerate(names):
                rng = random.Random(f"example {split} {index}")
                scene = make_scene(rng)
                _write_video(scene, staging, name)
                for query in choose_queries(scene, index, rng):
                    objects = " ".join(map(str, query.targets)) or "none"
                    evidence = " ".join(map(str, query.evidence))
                    rows.append(f"{name},{query.text},{objects},{evidence}")
            write_text(staging / f"{split}.csv", "\n".join(rows) + "\n")


def _write_video(scene: Scene, root: Path, name: str) -> None:
    save_frames(scene, root / "videos" / name)
    folder = root / "masks" / name
    folder.mkdir(parents=True)
    ElementTree(_annotations(scene)).write(folder / "annotations.xml", "utf-8", True)


def _annotations(scene: Scene) -> Element:
    root = Element("annotations")
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text = str(LENGTH)
    frames = [scene.ids(frame) for frame in range(LENGTH)]
    for number, thing in enumerate(scene.things):
        track = SubElement(root, "track", id=str(number), label=thing.shape)
        for frame, ids in enumerate(frames):
            box = bounding_box(ids, number + 1)
            if not box:
                continue
            left, top, right, bottom = map(int, box)
            pixels = (ids[top:bottom, left:right] == number + 1).ravel()
            runs = [len(list(run)) for _, run in groupby(pixels)]
            if pixels[0]:  # the first run is of the background
                runs.insert(0, 0)
            place = {"frame": frame, "left": left, "top": top}
            place |= {"width": right - left, "height": bottom - top}
            attributes = {key: str(value) for key, value in place.items()}
            SubElement(track, "mask", attributes, outside="0", rle=", ".join(map(str, runs)))
    indent(root)
    return root
