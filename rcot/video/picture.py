"""A decoded frame as a player shows it: upright, and in an ordinary screen's colours."""

import functools
from fractions import Fraction
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

SENSOR_BITS = (8, 10, 12, 14, 16)
PQ, HLG = 16, 18  # FFmpeg's numbers for the two transfer functions of HDR video
WHITE = 203  # cd/m², the reference white of HDR (ITU-R BT.2408)
KNEE = 0.7  # of that white. Brighter tones are compressed, so that highlights keep some detail.
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def as_shown(frame: av.VideoFrame, width: int, height: int, brightest: int) -> NDArray[np.uint8]:
    """`brightest` is the highest value in the whole video, if its frames have 16 bits."""
    if frame.color_trc in (PQ, HLG):
        coded = frame.to_ndarray(format="rgb48le", width=width, height=height)
        pixels = _tone_map(coded, frame.color_trc)
    elif has_16_bits(frame):
        deep = frame.to_ndarray(format="rgb48le", width=width, height=height)
        pixels = to_8_bits(deep, brightest)
    else:
        pixels = frame.to_ndarray(format="rgb24", width=width, height=height)
    return np.array(_upright(pixels, frame), dtype=np.uint8, order="C")


def has_16_bits(frame: av.VideoFrame) -> bool:
    """Whether it is 16-bit grey or RGB, which is how cameras store 10, 12 or 14 bits too."""
    is_grey_or_rgb = frame.format.is_rgb or frame.format.name.startswith("gray")
    return is_grey_or_rgb and frame.format.components[0].bits == 16


def to_8_bits(pixels: NDArray[Any], brightest: int) -> NDArray[np.uint8]:
    """16-bit values, scaled by the fewest of a sensor's bits that hold the video's `brightest`."""
    bits = min(bits for bits in SENSOR_BITS if brightest < 2**bits)
    return (pixels >> (bits - 8)).astype(np.uint8)


def pixel_aspect(frame: av.VideoFrame, stored: Fraction | None) -> Fraction:
    """A pixel's width over its height once the frame is upright."""
    if not stored:
        return Fraction(1)
    is_turned = _upright(np.empty((1, 2)), frame).shape != (1, 2)
    return 1 / stored if is_turned else stored


def _tone_map(pixels: NDArray[Any], transfer: int) -> NDArray[Any]:
    light = np.maximum(cv2.transform(_light(transfer)[pixels], BT2020_TO_BT709), 0)
    over = np.maximum(light - KNEE, 0) / (1 - KNEE)
    shown = np.minimum(light, KNEE) + (1 - KNEE) * over / (1 + over)
    return np.rint(255 * shown ** (1 / 2.4))


@functools.cache
def _light(transfer: int) -> NDArray[np.float32]:
    """For each 16-bit code, its light as a share of the reference white (ITU-R BT.2100)."""
    code = np.linspace(0, 1, 2**16)
    if transfer == PQ:
        root = code ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    else:
        upper = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(code <= 0.5, code**2 / 3, upper) ** 1.2
    return (nits / WHITE).astype(np.float32)


def _upright(pixels: NDArray[Any], frame: av.VideoFrame) -> NDArray[Any]:
    """Apply the display matrix, which phones use to turn and to mirror."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return pixels
    a, b, _, c, d = np.frombuffer(side_data, np.int32)[:5]  # x' = ax + cy, y' = bx + dy
    if abs(b) > abs(a):
        pixels = pixels.swapaxes(0, 1)
        a, d = c, b
    if a < 0:
        pixels = pixels[:, ::-1]
    if d < 0:
        pixels = pixels[::-1]
    return pixels
