"""A profile's training, validation and test data: drawn videos, or any mix of datasets."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rcot.data.example import spread
from rcot.data.real import RealExpression
from rcot.eval.questions import QuestionBenchmark
from rcot.eval.registry import as_benchmark
from rcot.runtime.config import Data, Source
from rcot.runtime.errors import InputError


def sources(data: Data, split: str, drawn: Path, questions: bool = False) -> tuple[Source, ...]:
    """`drawn` is the folder in which a stage drew the splits that are given as counts."""
    if isinstance(given := getattr(data, split), int):
        return (
            Source(dataset="shapes-qa" if questions else "shapes", root=str(drawn), split=split),
        )
    return tuple(given)


def read_source(source: Source, split: str, questions: bool = False) -> list[Any]:
    """Its expressions or questions, with its label as their `dataset`.

    A limit spreads evenly; but of a test set of masks it takes the first ones, as `rcot eval` does.
    """
    benchmark = as_benchmark(source.dataset)
    if isinstance(benchmark, QuestionBenchmark) != questions:
        raise InputError(f"{source.dataset} has {benchmark.noun}, which this section cannot use")
    found = benchmark.examples(source.root, source.split)
    if questions:
        found = spread(found, source.limit)
    elif split == "test":
        found = found[: source.limit]
    elif not found[0].has_truth:
        raise InputError(f"{source.label}'s split {source.split} has no masks to {split} on")
    else:
        found = list(map(labelled, spread(found, source.limit)))
    return [replace(example, dataset=source.label) for example in found]


def read_split(data: Data, split: str, shapes: Path, questions: bool = False) -> list[Any]:
    listed = sources(data, split, shapes, questions)
    return [example for source in listed for example in read_source(source, split, questions)]


def labelled(expression: Any) -> Any:
    return expression.only_labelled() if isinstance(expression, RealExpression) else expression
