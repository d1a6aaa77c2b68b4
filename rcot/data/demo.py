"""The demo clips, made of photographs that ship with scikit-image.

The astronaut (NASA) is in the public domain; the cup (Rachel Michetti) and the cat (Stefan van der
Walt) are CC0, as are the bricks and the grass (CC0Textures). `python -m rcot.data.demo PATH` writes
the pan, and with `cups` after the path, the cups.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from rcot.runtime.output import Output
from rcot.video import Frame, Video
from rcot.video.encoding import write_video
from rcot.video.masks import Mask

WIDTH = 480
HEIGHT = 288
LENGTH = 48
WALL = "#c8c8c8"


def write_demo_clip(path: str | Path) -> Path:
    """48 frames, of which the cat is only in the second half."""
    from skimage import data

    photos = [Image.fromarray(photo) for photo in (data.astronaut(), data.coffee(), data.cat())]
    sized = (ImageOps.contain(photo, (WIDTH, HEIGHT - 2 * 24)) for photo in photos)
    strip = np.hstack([np.asarray(ImageOps.expand(photo, (72, 24), WALL)) for photo in sized])
    lefts = np.linspace(0, strip.shape[1] - WIDTH, LENGTH).astype(int)
    return _write(Path(path), [strip[:, left : left + WIDTH] for left in lefts])


def write_cups_clip(path: str | Path) -> Path:
    """Two copies of one cup. The left one jumps, then the right one; then they change sides."""
    frames, _ = draw_cups()
    return _write(Path(path), frames)


def _write(path: Path, frames: list[Frame]) -> Path:
    """It replaces only an earlier demo clip."""

    def is_this_clip(file: Path) -> bool:
        earlier = Video(file)
        return (len(earlier), earlier.width, earlier.height) == (len(frames), WIDTH, HEIGHT)

    with Output(path.parent, [path.name], wrote=is_this_clip).replacing() as staging:
        write_video(staging / path.name, frames, fps=12)
    return path


def draw_cups() -> tuple[list[Frame], list[Mask]]:
    """The frames and their true masks. Cup 1 starts on the left, and passes in front of cup 2."""
    from skimage import data

    stage = ImageOps.colorize(Image.fromarray(data.brick()), "#555", "#eee")
    stage = stage.crop((0, 0, WIDTH, HEIGHT))
    stage.paste(ImageOps.colorize(Image.fromarray(data.grass()), "#131", "#9c7"), (0, 190))

    outline = Image.new("L", (600, 400))
    for oval in ((76, 70, 480, 390), (170, 16, 412, 220)):  # the saucer and the cup
        ImageDraw.Draw(outline).ellipse(oval, fill=255)
    photo = Image.fromarray(data.coffee())
    photo.putalpha(outline)
    cup = photo.crop(outline.getbbox()).resize((108, 100))
    silhouette = Image.fromarray(np.asarray(cup.getchannel("A")) > 127)

    frames = []
    masks = []
    for time in np.linspace(0, 1, 36):
        frame = stage.copy()
        mask = Image.new("L", frame.size)
        slid = 280 * np.clip((time - 0.55) / 0.45, 0, 1)
        for number, x, y, jump_time in ((2, 326 - slid, 125, 0.4), (1, 46 + slid, 175, 0.15)):
            lift = 75 * max(1 - ((time - jump_time) / 0.11) ** 2, 0)
            corner = (round(x), round(y - lift))
            frame.paste(cup, corner, cup)
            mask.paste(number, corner, silhouette)
        frames.append(np.asarray(frame))
        masks.append(np.asarray(mask))
    return frames, masks


if __name__ == "__main__":
    (write_cups_clip if sys.argv[2:] == ["cups"] else write_demo_clip)(sys.argv[1])
