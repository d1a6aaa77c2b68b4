"""What tells one video from another: the content of its files, wherever they lie."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from rcot.runtime.errors import InputError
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


def file_hash(path: Path) -> str:
    """The SHA-256 of a file. It is read again only once its size or its times change."""
    try:
        status = path.stat()
        return _file_hash(
            path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@functools.lru_cache(maxsize=2**16)
def _file_hash(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
