"""Results that cost seconds to make, kept on disk for later processes."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable
from typing import TypeVar

import diskcache
import platformdirs

from rcot.runtime.errors import InputError

MEGABYTES = 200
T = TypeVar("T")


def cached(key: Iterable[bytes | str], make: Callable[[], T]) -> T:
    """What `make` gives. The `key` must hold all that decides it; it is read only if needed.

    The oldest entries go once the cache has `RCOT_CACHE_MB`, and 0 turns it off.
    """
    limit = os.environ.get("RCOT_CACHE_MB", str(MEGABYTES))
    if not limit.isdecimal():
        raise InputError(f"RCOT_CACHE_MB must be a whole number, not {limit!r}")
    if not int(limit):
        return make()
    total, folder = hashlib.sha256(), platformdirs.user_cache_dir("rcot")
    for part in key:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())

    def use(act: Callable[[diskcache.Cache], T]) -> T:
        try:
            with diskcache.Cache(folder, size_limit=int(limit) * 10**6) as cache:
                return act(cache)
        except (OSError, sqlite3.Error, diskcache.Timeout) as error:
            remedy = "delete it, or set RCOT_CACHE_MB=0"
            raise InputError(f"cannot use the cache in {folder} ({error}); {remedy}") from error

    if (value := use(lambda cache: cache.get(total.hexdigest()))) is None:
        value = make()
        use(lambda cache: cache.set(total.hexdigest(), value))
    return value
