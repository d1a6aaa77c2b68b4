"""Running many episodes at once, so that a model gets their questions together.

Each episode is ordinary code in a greenlet, which gives way whenever it needs a reply. Only one
runs at a time, and always in the same order, so the results repeat.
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
    """Within a job of a `Batcher`, this waits for the other jobs to ask too."""
    episode = getcurrent()
    if isinstance(chat, BatchChat) and isinstance(episode, _Episode):
        return episode.batcher.ask(chat, message, max_new_tokens, options)
    return chat.reply(message, max_new_tokens, **options)


def batches(items: Iterable[T], size: int, key: Callable[[T], object] = id) -> Iterator[list[T]]:
    """So many at a time, in order. Two that have one `key` are never together."""
    batch: dict[object, T] = {}
    for item in items:
        if len(batch) == size or key(item) in batch:
            yield list(batch.values())
            batch = {}
        batch[key(item)] = item
    if batch:
        yield list(batch.values())


class _Episode(greenlet):
    batcher: "Batcher"


class Batcher:
    """`size` messages go to a model at once. A message that it has answered is not sent again."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._waiting: dict[tuple[BatchChat, str], dict[bytes, Message]] = defaultdict(dict)
        self._options: dict[str, tuple[int, dict[str, Any]]] = {}
        self._said = WeakKeyDictionary[BatchChat, dict[bytes, str | Exception]]()

    def run(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Each job's result."""
        results: dict[int, T] = {}
        for first in range(0, len(jobs), self.size):
            running = {n: _Episode(job) for n, job in enumerate(jobs[first:][: self.size], first)}
            while running:
                for n, episode in list(running.items()):
                    episode.batcher = self
                    results[n] = episode.switch()
                    if episode.dead:
                        del running[n]
                while self._waiting:
                    (chat, how), messages = self._waiting.popitem()
                    limit, options = self._options[how]
                    written = chat.replies(list(messages.values()), limit, **options)
                    self._said[chat].update(zip(messages, written, strict=True))
        return [results[n] for n in range(len(jobs))]

    def ask(self, chat: BatchChat, message: Message, limit: int, options: dict[str, Any]) -> str:
        parts = (p.encode(errors="replace") if isinstance(p, str) else p.tobytes() for p in message)
        how = ascii((limit, options))
        key = hashlib.sha256(b"\0".join([how.encode(), *parts])).digest()
        said = self._said.setdefault(chat, {})
        if not isinstance(said.get(key), str):
            if self.size == 1:
                said[key] = chat.reply(message, limit, **options)
            else:
                self._waiting[chat, how][key] = message
                self._options[how] = (limit, options)
                getcurrent().parent.switch()
        written = said[key]
        if isinstance(written, Exception):
            raise written
        return written
