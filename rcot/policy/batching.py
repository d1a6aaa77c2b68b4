"""Running many episodes at once, so that a model gets their questions together.

Each episode is ordinary code in a greenlet: a function that can be paused and resumed. It pauses
whenever it needs a reply. Only one runs at a time, and always in the same order, so the results
are reproducible.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from greenlet import getcurrent, greenlet

from rcot.policy.chat import BatchChat, Chat, Message

T = TypeVar("T")


def reply(chat: Chat, message: Message, max_new_tokens: int, **options: Any) -> str:
    """The model's reply. Inside a job of a `Batcher`, this waits for the other jobs to ask too."""
    job = getcurrent()
    if isinstance(chat, BatchChat) and isinstance(job, _Job):
        return job.batcher.ask(chat, message, max_new_tokens, options)
    return chat.reply(message, max_new_tokens, **options)


def batches(items: Iterable[T], size: int, key: Callable[[T], object] = id) -> Iterator[list[T]]:
    """The items in order, up to `size` at a time. Two with the same `key` are never together."""
    batch: dict[object, T] = {}
    for item in items:
        if len(batch) == size or key(item) in batch:
            yield list(batch.values())
            batch = {}
        batch[key(item)] = item
    if batch:
        yield list(batch.values())


class _Job(greenlet):
    batcher: "Batcher"


class Batcher:
    """Sends up to `size` messages to a model at once.

    One that was answered is not sent again, unless `resamples` asks for a new reply each time.
    """

    def __init__(self, size: int, resamples: bool = False) -> None:
        self.size = size
        self.resamples = resamples
        self._asked = 0
        # Messages can share a batch only if they have the same model and generation settings.
        self._waiting: dict[tuple[BatchChat, str], dict[bytes, Message]] = defaultdict(dict)
        self._settings: dict[str, tuple[int, dict[str, Any]]] = {}
        self._replies = WeakKeyDictionary[BatchChat, dict[bytes, str | Exception]]()

    def run(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Run the jobs, `size` at a time, and return their results in order."""
        results = []
        for first in range(0, len(jobs), self.size):
            results += self._run_together(jobs[first : first + self.size])
        return results

    def _run_together(self, functions: Sequence[Callable[[], T]]) -> list[T]:
        jobs = [_Job(function) for function in functions]
        for job in jobs:
            job.batcher = self
        results: dict[_Job, T] = {}
        while len(results) < len(jobs):
            for job in jobs:
                if job in results:
                    continue
                result = job.switch()  # which runs it until it ends or needs a reply
                if job.dead:
                    results[job] = result
            self._answer_waiting()
        return [results[job] for job in jobs]

    def _answer_waiting(self) -> None:
        while self._waiting:
            (chat, settings_key), messages = self._waiting.popitem()
            limit, options = self._settings[settings_key]
            replies = chat.replies(list(messages.values()), limit, **options)
            for message_key, written in zip(messages, replies, strict=True):
                self._replies[chat][message_key] = written

    def ask(self, chat: BatchChat, message: Message, limit: int, options: dict[str, Any]) -> str:
        """The reply, of at most `limit` tokens. The calling job pauses until its batch has run."""
        settings_key = ascii((limit, options))
        self._asked += 1
        message_key = b"%d" % self._asked if self.resamples else digest(message, settings_key)
        replies = self._replies.setdefault(chat, {})
        is_answered = isinstance(replies.get(message_key), str)  # one that failed is sent again
        if not is_answered:
            if self.size == 1:
                replies[message_key] = chat.reply(message, limit, **options)
            else:
                self._waiting[chat, settings_key][message_key] = message
                self._settings[settings_key] = (limit, options)
                getcurrent().parent.switch()  # back to `_run_together`
        written = replies[message_key]
        if isinstance(written, Exception):
            raise written
        return written


def digest(message: Message, settings_key: str = "") -> bytes:
    """A hash of the message's texts and pictures, and of any generation settings."""
    parts = [settings_key.encode()]
    for part in message:
        if isinstance(part, str):
            parts.append(part.encode(errors="replace"))
        else:
            parts += [repr(part.size).encode(), part.tobytes()]
    return hashlib.sha256(b"\0".join(parts)).digest()
