"""How much of an object has the colours that a query names."""

import re

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

# Each of the basic colour terms, in RGB as it shows in light and in shade.
SHADES = {
    "black": [(15, 15, 15), (45, 45, 50)],
    "grey": [(95, 95, 98), (145, 145, 148)],
    "white": [(195, 195, 200), (245, 245, 245)],
    "red": [(200, 35, 35), (125, 25, 30)],
    "orange": [(235, 125, 35), (195, 95, 30)],
    "yellow": [(240, 215, 60), (185, 160, 45)],
    "green": [(70, 160, 70), (45, 85, 50), (120, 135, 70)],
    "blue": [(45, 95, 200), (135, 180, 225), (30, 45, 95)],
    "purple": [(135, 70, 165), (75, 45, 100)],
    "pink": [(240, 160, 185), (220, 80, 145)],
    "brown": [(85, 58, 40), (135, 95, 60), (185, 150, 110)],
}
SYNONYMS = {"gray": "grey", "silver": "grey", "golden": "yellow", "gold": "yellow"}
SYNONYMS |= {"tan": "brown", "beige": "brown", "navy": "blue", "violet": "purple"}
SPREAD = 12  # of a shade, in CIELAB


def colours_in(text: str) -> list[str]:
    """The basic colour terms that the text names."""
    words = [SYNONYMS.get(word, word) for word in re.findall(r"[a-z]+", text.lower())]
    return [name for name in SHADES if name in words]


def colour_shares(pixels: NDArray[np.uint8]) -> dict[str, float]:
    """The share of these RGB pixels, one to a row, that has each colour."""
    names = [name for name, shades in SHADES.items() for _ in shades]
    shades = _lab(np.concatenate(list(SHADES.values())))
    sample = _lab(pixels[:: len(pixels) // 2000 + 1])
    squared_distances = ((sample[:, None] - shades) ** 2).sum(axis=2)
    by_shade = softmax(-squared_distances / (2 * SPREAD**2), axis=1).mean(axis=0)
    return {name: float(by_shade[np.array(names) == name].sum()) for name in SHADES}


def _lab(rgb: NDArray[np.integer]) -> NDArray[np.floating]:
    """Hue counts for more than lightness, which changes with the light."""
    lab = cv2.cvtColor(rgb[None].astype(np.float32) / 255, cv2.COLOR_RGB2LAB)[0]
    return lab * np.array([0.8, 1.3, 1.3])
