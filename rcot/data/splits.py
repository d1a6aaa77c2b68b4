"""A profile's training, validation and test data: drawn videos, or any mix of datasets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from rcot.data.expression import Expression
from rcot.data.qa import read_questions
from rcot.data.question import Question
from rcot.data.readers import read_dataset
from rcot.data.real import RealExpression
from rcot.errors import InputError
from rcot.params import Data, Source

T = TypeVar("T")


def sources(data: Data, split: str, shapes: Path) -> tuple[Source, ...]:
    """`shapes` is the folder in which the data stage drew the splits that are given as counts."""
    given = getattr(data, split)
    if isinstance(given, int):
        return (Source(dataset="shapes", root=str(shapes), split=split),)
    return tuple(given)


def read_source(source: Source, split: str) -> list[Expression]:
    """Its expressions, with its label as their `dataset`.

    A test set's limit takes the first ones, as `rcot eval` does. The others' spreads evenly.
    """
    found: Sequence[Any] = read_dataset(source.dataset, source.root, source.split)
    if split == "test":
        found = found[: source.limit]
    elif not found[0].has_truth:
        raise InputError(f"{source.label}'s split {source.split} has no masks to {split} on")
    else:
        found = [
            e.only_labelled() if isinstance(e, RealExpression) else e
            for e in spread(found, source.limit)
        ]
    return [replace(expression, dataset=source.label) for expression in found]


def read_split(data: Data, split: str, shapes: Path) -> list[Expression]:
    return [e for source in sources(data, split, shapes) for e in read_source(source, split)]


def read_question_split(data: Data, split: str, drawn: Path) -> list[Question]:
    """As `read_split`, for questions."""
    if isinstance(given := getattr(data, split), int):
        return read_questions("shapes-qa", drawn, split)
    found = (
        (source, read_questions(source.dataset, source.root, source.split)) for source in given
    )
    return [replace(q, dataset=s.label) for s, own in found for q in spread(own, s.limit)]


def spread(items: Sequence[T], count: int | None) -> list[T]:
    """So many, from all along the list; every one if there are no more."""
    count = min(count or len(items), len(items))
    return [items[index * len(items) // count] for index in range(count)]
