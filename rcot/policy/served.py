"""A VLM behind an OpenAI-compatible URL, such as vLLM, Ollama or llama.cpp."""

import base64
import io
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from rcot.policy.chat import BatchChat, Message, Written
from rcot.policy.codec import FILE, Codec
from rcot.policy.form import Form
from rcot.policy.server_checks import Size, drops_images, family_coordinates, unresized_size
from rcot.policy.server_client import Refused, ServerClient
from rcot.runtime.errors import InputError, PolicyError

# Fields that rcot can do without, and what a server that refuses one speaks of.
OPTIONAL = {
    "max_tokens": "max_completion_tokens",
    "temperature": "temperature",
    "response_format": "response_format|json.schema|grammar|structured",
}
# What the trace says of a reply that was written without one.
WITHOUT = {
    "temperature": "the server refuses a temperature of 0, so it sampled this reply",
    "response_format": "the server refuses a schema, so this reply was not constrained",
}
# How a server says that the limit on a reply is more than it has room for.
NO_ROOM = re.compile(
    r"max_model_len|context (length|limit)"
    r"|max_\w*tokens\b.{0,60}(too large|greater than|less than|at most|exceed|range|<=|> \d)",
    re.IGNORECASE,
)
SHORTEST_LIMIT = 16  # tokens; some servers refuse a lower one
FEWEST_TOKENS = 128  # a shorter prompt cannot hold a question and the frames that go with it


class ServedChat(BatchChat):
    """A model on a server.

    Args:
        spec: The API's base URL, then `#MODEL` if the server offers more than one.
        timeout: The wait for one reply, in seconds.
        check_server: Whether to measure if the server resizes or drops images.
    """

    def __init__(self, spec: str, timeout: float, check_server: bool = True) -> None:
        self._server = ServerClient(spec, timeout)
        self.url = self._server.url
        self.model = self._server.model
        self.window = self._server.window
        self.coordinates = family_coordinates(self._server.names)
        self.models: dict[str, str | None] = {self.model: None}
        self.settings: dict[str, Any] = {"kind": "served", "url": self.url, "model": self.model}
        if not check_server:
            self.settings["check_server"] = False
        self._check_server = check_server
        self._refused_fields: set[str] = set()
        self._size_to_send: dict[Size, Size] = {}
        self._longest_read: dict[tuple[Size, ...], int] = {}  # characters, with these images

    def codec(self) -> Codec:
        """A served checkpoint of rcot's has its own, if its folder is on this machine too."""
        for name in reversed(self._server.names):  # an adapter's, before that of its base
            if os.path.isfile(Path(name, FILE)):
                return Codec.load(Path(name, FILE))
        return Codec()

    def fit(self, image: Image.Image, request: dict[str, Any]) -> Image.Image:
        """The image at a size that the server does not change."""
        if not self._check_server:
            return image
        if image.size not in self._size_to_send:
            size = unresized_size(image.size, partial(self._count_tokens, request=request))
            if size is None:
                raise InputError(
                    f"{self.model} writes boxes in pixels, and the token counts of {self.url} do "
                    "not show at what size it sees an image; if the server leaves a "
                    f"{image.width} x {image.height} image as it is, pass --set check_server=false"
                )
            self._size_to_send[image.size] = size
        return image.resize(self._size_to_send[image.size], Image.Resampling.BICUBIC)

    def replies(
        self, messages: Sequence[Message], max_new_tokens: int, **options: Any
    ) -> list[str | Exception]:
        def reply_or_error(message: Message) -> str | Exception:
            try:
                return self._ask(message, max_new_tokens, **options)
            except PolicyError as error:
                return error

        if len(messages) == 1:  # in this thread, so that Ctrl-C need not wait for it
            return [reply_or_error(messages[0])]
        with ThreadPoolExecutor(len(messages)) as threads:
            return list(threads.map(reply_or_error, messages))

    def _ask(
        self,
        message: Message,
        max_new_tokens: int,
        request: dict[str, Any] | None = None,
        form: Form | None = None,
        **sampling: float,
    ) -> Written:
        request = request or {}
        defaults: dict[str, Any] = {"temperature": 0}
        if form:
            schema = {"name": "reply", "strict": True, "schema": form.schema()}
            defaults["response_format"] = {"type": "json_schema", "json_schema": schema}
        chosen = sampling | request
        completion, limit = self._complete(message, max_new_tokens, defaults, chosen)

        text, cut_off = self._read(completion, form)
        prompt_tokens = _usage(completion, "prompt_tokens")
        reply_tokens = _usage(completion, "completion_tokens")
        tokens = None
        if prompt_tokens is not None and reply_tokens is not None:
            tokens = prompt_tokens, reply_tokens
        if self._check_server and prompt_tokens is not None:
            self._check_read_whole(message, prompt_tokens, request)

        written = Written.of(text, tokens, cut_off)
        left_out = [name for name in defaults if name in self._refused_fields - set(chosen)]
        written.notes = tuple(WITHOUT[name] for name in left_out)
        written.schema_refused = "response_format" in left_out
        if cut_off and limit < max_new_tokens:
            written.notes += (f"the server had no room for more, so the limit was {limit} tokens",)
        return written

    def _complete(
        self, message: Message, limit: int, defaults: dict[str, Any], chosen: dict[str, Any]
    ) -> tuple[Any, int]:
        """The server's completion, and the limit on its length that the server accepted.

        A limit that is too high is halved. One of rcot's `defaults` that the server refuses is left
        out from then on. What the user has `chosen` is always sent.
        """
        content = [_content(part) for part in message]
        while True:
            fields = defaults | {"max_tokens": limit}
            fields = {name: v for name, v in fields.items() if name not in self._refused_fields}
            if "max_tokens" not in fields:
                fields["max_completion_tokens"] = limit
            try:
                return self._server.complete(content, fields | chosen), limit
            except Refused as refusal:
                if NO_ROOM.search(refusal.said):
                    limit //= 2
                    if limit < SHORTEST_LIMIT:  # it is the question that is too long
                        raise
                    continue
                optional = [name for name in OPTIONAL if name in fields and name not in chosen]
                named = [name for name in optional if re.search(OPTIONAL[name], refusal.said, re.I)]
                if not named:
                    raise
                self._refused_fields.add(named[0])

    def _read(self, completion: Any, form: Form | None) -> tuple[str, bool]:
        """The reply's text, in tags, and whether its limit cut it off."""
        # The client does not validate: a proxy's HTML page comes back as a plain string.
        choices = getattr(completion, "choices", None)
        choice = choices[0] if isinstance(choices, list) and choices else None
        answer = getattr(choice, "message", None)
        if answer is None or not isinstance(answer.content, str | None):
            raise PolicyError(f"{self.url} did not answer with a chat completion")
        text = answer.content or ""
        if form:
            text = form.tagged(text)
        # A reasoning parser moves <think> out of the content. One that is still there comes first.
        thought = getattr(answer, "reasoning_content", None) or getattr(answer, "reasoning", None)
        if thought and "<think>" not in text.lower():
            text = f"<think>{thought}</think>{text}"
        return self._server.hide_key(text), getattr(choice, "finish_reason", "") == "length"

    def _check_read_whole(self, message: Message, tokens: int, request: dict[str, Any]) -> None:
        """Stop if the server dropped some of the frames, as Ollama does to fit its context."""
        sizes = tuple(part.size for part in message if not isinstance(part, str))
        if len(sizes) < 2 or tokens < FEWEST_TOKENS:
            return
        characters = sum(len(part) for part in message if isinstance(part, str))
        if characters <= self._longest_read.get(sizes, -1):
            return
        if drops_images(message, tokens, partial(self._count_tokens, request=request)):
            raise InputError(
                f"{self.url} drops the first of the {len(sizes)} frames in a question to fit its "
                "context; lengthen that (for Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768), "
                "or lower --frames"
            )
        self._longest_read[sizes] = characters

    def _count_tokens(self, message: Message, request: dict[str, Any]) -> int | None:
        """The prompt's length, by the server. The user's `request` may change how it resizes."""
        limits = ("max_tokens", "max_completion_tokens")
        chosen = {name: value for name, value in request.items() if name not in limits}
        try:
            completion, _ = self._complete(message, SHORTEST_LIMIT, {}, chosen)
        except Refused:
            return None
        return _usage(completion, "prompt_tokens")


def _usage(completion: Any, name: str) -> int | None:
    count = getattr(getattr(completion, "usage", None), name, None)
    return count if isinstance(count, int) else None


def _content(part: str | Image.Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    jpeg = io.BytesIO()
    part.save(jpeg, "JPEG", quality=92)
    url = "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
    return {"type": "image_url", "image_url": {"url": url}}
