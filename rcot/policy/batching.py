"""Running many episodes at once, so that a local model answers their questions in batches.

Each episode is ordinary code in a greenlet, which gives way whenever it needs a reply. Only one
runs at a time, and always in the same order, so the results repeat.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet
from PIL import Image

from rcot.policy.local import LocalChat
from rcot.policy.vlm import Chat, Message, VLMPolicy

T = TypeVar("T")


class Batcher:
    """`size` messages go to a model at once. A message that it has answered is not sent again."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.waiting: dict[_Queued, dict[bytes, Message]] = defaultdict(dict)

    def queue(self, policy: Any) -> Any:
        """The policy, for use in the jobs of `run`. Only a local VLM's calls can be batched."""
        if not (isinstance(policy, VLMPolicy) and isinstance(policy.chat, LocalChat)):
            return policy
        return VLMPolicy(_Queued(policy.chat, policy.max_new_tokens, self), codec=policy.codec)

    def run(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Each job's result."""
        results: dict[int, T] = {}
        for first in range(0, len(jobs), self.size):
            running = {n: greenlet(job) for n, job in enumerate(jobs[first:][: self.size], first)}
            while running:
                for n, episode in list(running.items()):
                    results[n] = episode.switch()
                    if episode.dead:
                        del running[n]
                while self.waiting:
                    chat, messages = self.waiting.popitem()
                    chat.answer(messages)
        return [results[n] for n in range(len(jobs))]


class _Queued(Chat):
    def __init__(self, chat: LocalChat, max_new_tokens: int, batcher: Batcher) -> None:
        self.chat, self.max_new_tokens, self.batcher = chat, max_new_tokens, batcher
        self.settings, self.models, self.coordinates = chat.settings, chat.models, chat.coordinates
        self.replies: dict[bytes, str] = {}

    def reply(self, message: Message, max_new_tokens: int) -> str:
        parts = (p.encode(errors="replace") if isinstance(p, str) else p.tobytes() for p in message)
        if (key := hashlib.sha256(b"\0".join(parts)).digest()) in self.replies:
            return self.replies[key]
        if self.batcher.size == 1 or not (scheduler := getcurrent().parent):
            return self.replies.setdefault(key, self.chat.reply(message, max_new_tokens))
        self.chat.conversation(message)  # an unknown word is this episode's fault alone
        self.batcher.waiting[self][key] = message
        scheduler.switch()
        return self.replies[key]

    def answer(self, messages: dict[bytes, Message]) -> None:
        """Those with as many frames go together, so that little of a batch is padding."""
        alike = defaultdict(list)
        for key, message in messages.items():
            alike[sum(not isinstance(part, str) for part in message)].append(key)
        for keys in alike.values():
            written = self.chat.replies([messages[key] for key in keys], self.max_new_tokens)
            self.replies.update(zip(keys, written, strict=True))

    def seen_size(self, image: Image.Image) -> tuple[int, int]:
        return self.chat.seen_size(image)
