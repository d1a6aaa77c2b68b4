"""A profile's training, validation and test data: drawn videos, or any mix of datasets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rcot.data.example import Kept, left_out_of, spread
from rcot.data.real import RealExpression
from rcot.data.text import text_encoding
from rcot.eval.leakage import twins
from rcot.eval.questions import QuestionBenchmark
from rcot.eval.registry import as_benchmark
from rcot.runtime.config import Data, Source
from rcot.runtime.errors import InputError


def sources(data: Data, split: str, drawn: Path, questions: bool = False) -> tuple[Source, ...]:
    """`drawn` is the folder in which a stage drew the splits that are given as counts."""
    given = getattr(data, split)
    if isinstance(given, int):
        dataset = "shapes-qa" if questions else "shapes"
        return (Source(dataset=dataset, root=str(drawn), split=split),)
    return tuple(given)


def read_source(source: Source, split: str, questions: bool = False) -> list[Any]:
    """Its expressions or questions, with its label as their `dataset`.

    A limit spreads evenly; but of a test set of masks it takes the first ones, as `rcot eval` does.
    """
    benchmark = as_benchmark(source.dataset)
    if isinstance(benchmark, QuestionBenchmark) != questions:
        raise InputError(f"{source.dataset} has {benchmark.noun}, which this section cannot use")
    with text_encoding(source.encoding):
        examples: Sequence[Any] = benchmark.examples(source.root, source.split)
    left_out = left_out_of(examples)
    if questions:
        examples = spread(examples, source.limit)
    elif split == "test":
        examples = examples[: source.limit]
    elif not examples[0].has_truth:
        raise InputError(f"{source.label}'s split {source.split} has no masks to {split} on")
    else:
        examples = [labelled(example) for example in spread(examples, source.limit)]
    return Kept([replace(example, dataset=source.label) for example in examples], left_out)


def read_split(
    data: Data, split: str, shapes: Path, questions: bool = False, *, keep_shared: bool = False
) -> list[Any]:
    """One split of a profile. `train` lacks the videos that are in `val` or `test` too.

    The list's `left_out` has the cause for each video or row that is not in it.

    Args:
        data: A profile's `data` or `qa.data`.
        split: `train`, `val` or `test`.
        shapes: The folder of the splits that are drawn.
        questions: Whether the datasets have questions, and not expressions.
        keep_shared: Whether to keep those videos, so as to count them.

    >>> train = read_split(params.data, "train", Path("runs/laptop/data/shapes"))
    """
    examples: Kept[Any] = Kept()
    for source in sources(data, split, shapes, questions):
        read = read_source(source, split, questions)
        examples += read
        examples.left_out += left_out_of(read)
    if split != "train" or keep_shared or "train" in data.drawn:  # a drawn video is always new
        return examples

    for held_out in ("val", "test"):
        if held_out in data.listed:
            shared = twins(examples, read_split(data, held_out, shapes, questions))
            causes = [f"{path} is {twin.clip} of {held_out}" for path, twin in shared.items()]
            kept = [example for example in examples if example.source not in shared]
            examples = Kept(kept, examples.left_out + causes)
    if not examples:
        raise InputError("every video of data.train is in data.val or data.test; hold out others")
    return examples


def labelled(expression: Any) -> Any:
    """Without the frames that have no true mask."""
    return expression.only_labelled() if isinstance(expression, RealExpression) else expression
