"""A model's answers, kept on disk, so that a repeated question need not even load it."""

import itertools
from collections.abc import Callable, Iterable
from typing import TypeVar

from rcot.runtime import hub, int8
from rcot.runtime.cache import cached
from rcot.runtime.device import device_name

T = TypeVar("T")


def cached_answer(model: str, question: Iterable[bytes | str], answer: Callable[[], T]) -> T:
    """What `answer` gives. The `question` must hold all that decides it, but for the model."""
    revision = hub.revision(model)
    if revision is None:  # answering will download it
        return answer()
    about = repr((model, revision, device_name(), int8.pick_runtime(), int8.FORMAT))
    return cached(itertools.chain([about], question), answer)
