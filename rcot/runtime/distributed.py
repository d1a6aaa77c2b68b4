"""The processes that `accelerate launch` or torchrun started, or this one alone."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from rcot.runtime.errors import InputError

T = TypeVar("T")

PATIENCE = timedelta(days=7)  # one process may finish its share long before another


def rank() -> int:
    """This process's number, from 0."""
    return int(os.environ.get("RANK", 0)) if size() > 1 else 0


def size() -> int:
    """How many processes there are."""
    return int(os.environ.get("WORLD_SIZE", 1))


@dataclass(frozen=True)
class Team:
    """The processes that share a job, as one of them sees it. `group` is torch's for them."""

    rank: int = 0
    size: int = 1
    group: Any = None

    def share(self, items: Sequence[T], key: Callable[[T], object]) -> list[T]:
        """This process's items. Those with one key, such as a video, stay together."""
        distinct_keys = list(dict.fromkeys(key(item) for item in items))
        my_keys = set(distinct_keys[self.rank :: self.size])
        return [item for item in items if key(item) in my_keys]

    def gather(self, value: T) -> list[T]:
        """Every process's value, once all have got here."""
        if self.size == 1:
            return [value]
        import torch.distributed

        values: list[Any] = [None] * self.size
        torch.distributed.all_gather_object(values, value, self.group)
        return values

    def by_leader(self, work: Callable[[], T]) -> T:
        """Have the first process do `work`. All get its result, or its `InputError`."""
        if self.size == 1:
            return work()
        result: Any = None
        if self.rank == 0:
            try:
                result = work()
            except InputError as error:
                result = error
        result = self.gather(result)[0]
        if isinstance(result, InputError):
            raise result
        return result


@contextmanager
def join() -> Iterator[Team]:
    """The team talks over gloo, whatever its devices: it only passes small results."""
    if size() == 1:
        yield Team()
        return
    import torch.distributed as distributed

    group = None  # torch's default group
    if distributed.is_initialized():
        group = distributed.new_group(backend="gloo", timeout=PATIENCE)
    else:
        distributed.init_process_group("gloo", timeout=PATIENCE)
    try:
        yield Team(rank(), size(), group)
    finally:
        distributed.destroy_process_group(group)
