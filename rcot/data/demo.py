"""The demo clip: a pan across photographs that ship with scikit-image.

The astronaut (NASA) is in the public domain; the cup (Rachel Michetti) and the cat (Stefan van der
Walt) are CC0. `python -m rcot.data.demo PATH` writes the clip.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from rcot.runtime.errors import require
from rcot.video.encoding import write_video

WIDTH, HEIGHT, LENGTH = 480, 288, 48
WALL = "#c8c8c8"


def write_demo_clip(path: str | Path) -> Path:
    """48 frames, of which the cat is only in the second half."""
    require("demo", "skimage")
    from skimage import data

    photos = [Image.fromarray(photo) for photo in (data.astronaut(), data.coffee(), data.cat())]
    sized = (ImageOps.contain(photo, (WIDTH, HEIGHT - 2 * 24)) for photo in photos)
    strip = np.hstack([np.asarray(ImageOps.expand(photo, (72, 24), WALL)) for photo in sized])
    lefts = np.linspace(0, strip.shape[1] - WIDTH, LENGTH).astype(int)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, (strip[:, left : left + WIDTH] for left in lefts), fps=12)
    return path


if __name__ == "__main__":
    write_demo_clip(sys.argv[1])
