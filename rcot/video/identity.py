"""What tells one video from another: the content of its files, wherever they lie."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from rcot.runtime.fingerprint import file_hash
from rcot.video.folder import image_files


def identity_of(path: Path) -> str:
    """The `identity` of a whole video file or folder of frames. Nothing is decoded.

    >>> identity_of(Path("clip.mp4")) == Video("clip.mp4").identity
    True
    """
    if path.is_dir():
        return combined(file_hash(file) for file in image_files(path))
    return combined([file_hash(path)])


def combined(hashes: Iterable[str]) -> str:
    """One short hash for these, in this order."""
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()[:16]
