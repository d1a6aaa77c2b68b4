"""The videos of some examples, each opened once however many queries it has."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

from rcot.data.example import Example
from rcot.eval.benchmark import Predictor
from rcot.result import Result
from rcot.runtime.errors import InputError, UnusableExample
from rcot.runtime.fingerprint import digest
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
        if (key := (example.source, getattr(example, "frames", None))) not in self.opened:
            try:
                self.opened[key] = video = example.open().checked()
            except InputError as error:
                raise UnusableExample(str(error)) from error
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


def content(example: Example) -> str | None:
    """A hash of its video, wherever that lies. None if it is away or cannot be read."""
    try:
        if example.source.exists():
            return digest([example.source])
        return hashlib.sha256(b"".join(frame.tobytes() for frame in example.open())).hexdigest()[
            :16
        ]
    except (InputError, OSError):
        return None
