"""Running examples: each video is opened once, and their questions go to the model together."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from contextvars import copy_context
from functools import partial
from typing import Any

from rcot.data.example import Example, in_chunks
from rcot.eval.benchmark import Predictor
from rcot.eval.tables import Row
from rcot.policy.batching import Batcher, batches
from rcot.result import Result
from rcot.runtime.distributed import Team
from rcot.runtime.errors import InputError, UnusableExample
from rcot.trace import Trace
from rcot.video import Video
from rcot.video.masks import Masks


class Videos(ExitStack):
    """For a `with` block. A video that several `tracked` examples share is also encoded once."""

    def __init__(self, tracked: Sequence[Example] = ()) -> None:
        super().__init__()
        self.queries = Counter(example.source for example in tracked)
        self.opened: dict[object, Video] = {}

    def open(self, example: Example) -> Video:
        key = example.source, getattr(example, "frames", None)
        if key not in self.opened:
            try:
                video = example.open().checked()
            except InputError as error:
                raise UnusableExample(str(error)) from error
            self.opened[key] = video
            if self.queries[example.source] > 1:
                from rcot.tracking.reuse import encode_once

                self.enter_context(encode_once(video))
        return self.opened[key]

    def predict(self, predictor: Predictor, example: Example) -> tuple[Trace, Masks | None]:
        """An example that cannot be used has a failed trace, and does not stop the others."""
        try:
            result: Result = predictor.solve(example, self.open(example))
        except UnusableExample as error:
            return Trace.unread(example.video, example.query, error), None
        return result.trace, result.masks


def run_examples(
    team: Team,
    examples: Sequence[Any],
    run: Callable[[Videos, Any], Row],
    batch: int = 1,
    tracked: bool = False,
) -> list[Row]:
    """Each example's row, in their order. Each process takes whole videos, and all get every row.

    `run(videos, example)` gives one row, and `batch` of them are under way at once.
    `tracked` says that they use a tracker.
    """
    positions = {id(example): position for position, example in enumerate(examples)}
    mine = team.share(examples, lambda example: example.clip)
    rows: dict[int, Row] = {}
    # A tracked video's encoded frames are large. Otherwise, longer chunks give fuller batches.
    for chunk in in_chunks(mine, batch if tracked else 8 * batch):
        with Videos(chunk if tracked else ()) as videos:
            for group in batches(chunk, batch):
                # A job would otherwise start without the caller's context, such as its encoding.
                jobs = [partial(copy_context().run, run, videos, example) for example in group]
                done = Batcher(batch).run(jobs)
                for example, row in zip(group, done, strict=True):
                    rows[positions[id(example)]] = row
    for share in team.gather(rows):
        rows |= share
    return [rows[positions[id(example)]] for example in examples]
