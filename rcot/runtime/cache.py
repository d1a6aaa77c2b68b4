"""Results that cost seconds to make, kept on disk for later processes."""

import hashlib
import os
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import diskcache
import platformdirs

from rcot.runtime.errors import InputError
from rcot.runtime.keeping import forget, kept

FORMAT = 2  # part of every key, so an entry of another format is never read
MEGABYTES = 200
CHECKSUM_BYTES = 32
T = TypeVar("T")


def cached(key: Iterable[bytes | str], make: Callable[[], T]) -> T:
    """What `make` gives. The `key` must hold all that decides it; it is read only if needed.

    The oldest entries go once the cache has `RCOT_CACHE_MB`, and 0 turns it off. An entry that
    was damaged, as by a power cut, is made again.
    """
    megabytes = os.environ.get("RCOT_CACHE_MB", str(MEGABYTES))
    if not megabytes.isdecimal():
        raise InputError(f"RCOT_CACHE_MB must be a whole number, not {megabytes!r}")
    if int(megabytes) == 0:
        return make()

    total = hashlib.sha256(str(FORMAT).encode())
    for part in key:
        total.update(_checksum(part.encode() if isinstance(part, str) else part))
    name = total.hexdigest()

    with _opened(int(megabytes)) as cache:
        entry = cache.get(name) or b""
    pickled = entry[CHECKSUM_BYTES:]
    if entry[:CHECKSUM_BYTES] == _checksum(pickled):
        return pickle.loads(pickled)

    value = make()
    pickled = pickle.dumps(value)
    with _opened(int(megabytes)) as cache:
        cache.set(name, _checksum(pickled) + pickled)
    return value


@contextmanager
def _opened(megabytes: int) -> Iterator[diskcache.Cache]:
    folder = platformdirs.user_cache_dir("rcot")
    try:
        if not os.path.exists(os.path.join(folder, diskcache.core.DBNAME)):
            forget(_prepared)  # the folder may be deleted at any time
        with _prepared(folder, megabytes) as cache:  # which closes its files again
            yield cache
    except (OSError, sqlite3.Error, diskcache.Timeout) as error:
        remedy = "delete it, or set RCOT_CACHE_MB=0"
        raise InputError(f"cannot use the cache in {folder} ({error}); {remedy}") from error


@kept(most=1)
def _prepared(folder: str, megabytes: int) -> diskcache.Cache:
    """Making one writes its settings to the disk, which takes far longer than reading an entry."""
    return diskcache.Cache(folder, size_limit=megabytes * 10**6)


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
