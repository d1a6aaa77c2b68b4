"""A video is known by what it shows, whatever its name."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from clips import encode
from PIL import Image

from rcot.eval.leakage import shared_videos, twins


def take(row, side=40, count=10):
    """A square that crosses one fixed scene along this row, between two black frames."""
    frames = [np.zeros((192, 192, 3), np.uint8)]
    for step in range(count):
        frame = np.tile(np.linspace(40, 120, 192, dtype=np.uint8)[:, None], (192, 1, 3))
        frame[row : row + side, 12 * step : 12 * step + side] = 250
        frames.append(frame)
    return [*frames, frames[0]]


def saved(folder, frames):
    folder.mkdir(parents=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{index:05}.png")
    return example(folder)


def example(source):
    return SimpleNamespace(source=source, clip=source.stem)


def test_a_copy_a_part_and_another_encoding_are_the_same_video(tmp_path):
    test = saved(tmp_path / "test/original", take(20))
    smaller = [np.asarray(Image.fromarray(frame).resize((96, 96))) for frame in take(20)]
    train = [
        example(shutil.copytree(test.source, tmp_path / "copy")),
        saved(tmp_path / "part", take(20)[3:7]),
        example(encode(tmp_path / "encoded.mp4", take(20))),
        example(encode(tmp_path / "smaller.mp4", smaller)),
    ]
    assert twins(train, [test]) == {each.source: test for each in train}


@pytest.mark.parametrize(("side", "black"), [(40, True), (40, False), (1, True), (1, False)])
def test_another_take_from_the_same_camera_is_not_even_under_the_same_name(tmp_path, side, black):
    frames = slice(None) if black else slice(1, -1)
    test = saved(tmp_path / "test/camera_01", take(20, side)[frames])
    train = saved(tmp_path / "train/camera_01", take(120, side)[frames])
    assert shared_videos([train], [test]) == ([], {})
