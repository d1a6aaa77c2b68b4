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
from rcot.video.masks import Mask, bounding_box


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
            _write_split(staging, split, names)


def _write_split(root: Path, split: str, names: list[str]) -> None:
    rows = ["video,query,objects,evidence"]
    for index, name in enumerate(names):
        rng = random.Random(f"example {split} {index}")
        scene = make_scene(rng)
        _write_video(scene, root, name)
        for query in choose_queries(scene, index, rng):
            objects = " ".join(map(str, query.targets)) if query.targets else "none"
            evidence = " ".join(map(str, query.evidence))
            rows.append(f"{name},{query.text},{objects},{evidence}")
    write_text(root / f"{split}.csv", "\n".join(rows) + "\n")


def _write_video(scene: Scene, root: Path, name: str) -> None:
    save_frames(scene, root / "videos" / name)
    folder = root / "masks" / name
    folder.mkdir(parents=True)
    tree = ElementTree(_annotations(scene))
    tree.write(folder / "annotations.xml", encoding="utf-8", xml_declaration=True)


def _annotations(scene: Scene) -> Element:
    """The scene in CVAT's format for video, with a track of masks for each thing."""
    root = Element("annotations")
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text = str(LENGTH)
    frames = [scene.ids(frame) for frame in range(LENGTH)]
    for number, thing in enumerate(scene.things):
        track = SubElement(root, "track", id=str(number), label=thing.shape)
        for frame, ids in enumerate(frames):
            _add_mask(track, frame, ids, number + 1)
    indent(root)
    return root


def _add_mask(track: Element, frame: int, ids: Mask, thing_id: int) -> None:
    """Add the thing's mask, if it shows, as run lengths within its bounding box."""
    box = bounding_box(ids, thing_id)
    if not box:
        return
    left, top, right, bottom = map(int, box)
    pixels = (ids[top:bottom, left:right] == thing_id).ravel()
    run_lengths = [len(list(run)) for _, run in groupby(pixels)]
    if pixels[0]:  # CVAT's first run is always of the background
        run_lengths.insert(0, 0)
    attributes = {
        "frame": str(frame),
        "left": str(left),
        "top": str(top),
        "width": str(right - left),
        "height": str(bottom - top),
        "outside": "0",
        "rle": ", ".join(map(str, run_lengths)),
    }
    SubElement(track, "mask", attributes)
