"""What a server does not say outright: its model's family, and what it does to images.

A server may resize an image, or drop some to fit its context, and report neither. Both change the
number of tokens in the prompt, which it does report. So rcot sends a few messages that differ only
in their images, and compares the counts.
"""

import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

from rcot.policy.chat import Message
from rcot.policy.codec import PATCH
from rcot.runtime.io import read_json

Size = tuple[int, int]  # width and height
CountTokens = Callable[[Message], int | None]  # None: the server does not say

WRITES_PIXELS = re.compile(r"qwen[ _-]?2[._-]?5[._-]?vl", re.IGNORECASE)
# Families that are not built on Qwen2.5-VL, and so are asked for thousandths.
OTHER_FAMILIES = re.compile(
    r"(?<![a-z])(qwen[_-]?2[_-]?vl|qwen[_-]?3|qwen-vl|aya|claude|deepseek|gemini|(pali|med)?gemma"
    r"|glm|gpt|granite|grok|idefics|intern(vl|-s)|kimi|llama[_-]?\d|llava|minicpm|mi(ni)?stral"
    r"|molmo|moondream|o[134]\b|phi[_-]?\d|pixtral|smolvlm)",
    re.IGNORECASE,
)


def family_coordinates(names: Sequence[str]) -> str | None:
    """How a served model writes boxes, by the first of its names that shows its family.

    >>> family_coordinates(["Qwen/Qwen2.5-VL-3B-Instruct", "my-model"])
    'pixels'
    >>> family_coordinates(["my-model"]) is None
    True
    """
    for name in names:
        config = Path(name, "config.json")
        if os.path.isfile(config):  # the model's folder is on this machine too
            model_type = read_json(config, dict).get("model_type")
            return "pixels" if model_type == "qwen2_5_vl" else "thousandths"
        if WRITES_PIXELS.search(name):
            return "pixels"
        if OTHER_FAMILIES.search(name.rstrip("/").rpartition("/")[2]):  # not its owner or folder
            return "thousandths"
    return None


def unresized_size(size: Size, count_tokens: CountTokens) -> Size | None:
    """A size of this shape that the server hands to Qwen2.5-VL as it is; None if none is found.

    It is `size` itself, if that will do. Otherwise the server has resized the image to its own
    lower or upper limit, which the prompt's length shows, and sizes on each side of that are tried.
    """

    def blank_tokens(size: Size) -> int | None:
        return count_tokens([Image.new("RGB", size, "grey"), "Say OK."])

    def is_kept(size: Size, tokens: int | None) -> bool:
        """An image that is kept costs one token for each patch that is added to it."""
        if tokens is None:
            return False
        width, height = size
        if blank_tokens((width + PATCH, height)) != tokens + height // PATCH:
            return False
        return blank_tokens((width, height + PATCH)) == tokens + width // PATCH

    tokens = blank_tokens(size)
    if tokens is None:
        return None
    if is_kept(size, tokens):
        return size
    for share in (1.1, 0.8, 1.0, 0.9, 0.5, 0.25):  # the likeliest first
        candidate = _with_patches(size, share * tokens)
        if is_kept(candidate, blank_tokens(candidate)):
            return candidate
    return None


def _with_patches(size: Size, patches: float) -> Size:
    """The size of the same shape that has about this many patches."""
    scale = math.sqrt(patches / (size[0] * size[1]))
    columns, rows = (max(2, round(side * scale)) for side in size)
    return columns * PATCH, rows * PATCH


def drops_images(message: Message, tokens: int, count_tokens: CountTokens) -> bool:
    """Whether the server left out the first image of a message for which it counted `tokens`.

    If it did, the message is no shorter without that image.
    """
    first = next(n for n, part in enumerate(message) if not isinstance(part, str))
    without_first = count_tokens([*message[:first], *message[first + 1 :]])
    if without_first is None or without_first < tokens:
        return False
    # A server that leaves images out of its count gives the same number for the words alone.
    words_alone = count_tokens([part for part in message if isinstance(part, str)])
    return words_alone is not None and words_alone < tokens
