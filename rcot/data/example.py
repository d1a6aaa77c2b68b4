"""What an expression to segment and a question to answer have in common."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from rcot.video import Video

T = TypeVar("T")


class Example(Protocol):
    """One query on one video, with its truth. A policy is given only `query` and `open()`."""

    @property
    def dataset(self) -> str: ...
    @property
    def video(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def query(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def source(self) -> Path:
        """The video's file or folder. A drawn video may have none there."""

    @property
    def clip(self) -> str:
        """The video's own name. It differs from `video` where that names an object too."""

    @property
    def summary(self) -> str:
        """A true description of the video; empty if the dataset has none."""

    def open(self) -> Video: ...


class Kept(list[T]):
    """Examples, with the cause for each one that was `left_out` of them."""

    def __init__(self, examples: Iterable[T] = (), left_out: Iterable[str] = ()) -> None:
        super().__init__(examples)
        self.left_out = list(left_out)


def left_out_of(examples: object) -> list[str]:
    return list(examples.left_out) if isinstance(examples, Kept) else []


def by_clip(examples: Sequence[Example]) -> dict[str, list]:
    groups: dict[str, list] = {}
    for example in examples:
        groups.setdefault(example.clip, []).append(example)
    return groups


def in_chunks(examples: Sequence[Example], size: int) -> list[list]:
    """So many at a time, rounded up to whole videos."""
    chunks: list[list] = [[]]
    for group in by_clip(examples).values():
        if len(chunks[-1]) >= size:
            chunks.append([])
        chunks[-1] += group
    return chunks


def spread(items: Sequence[T], count: int | None) -> list[T]:
    """So many, from all along the list; every one if there are no more."""
    count = min(count or len(items), len(items))
    return [items[index * len(items) // count] for index in range(count)]
