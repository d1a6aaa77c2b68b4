"""The planner that comes with rcot, as OpenVINO runs it. Once converted, it needs no torch."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from rcot.policy.chat import BatchChat, Message, Written
from rcot.runtime import hub, int8
from rcot.runtime.errors import InputError, PolicyError
from rcot.runtime.io import read_json

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHIPPED = str(Path(__file__).parents[2] / "models" / "planner")
FILE = "rcot_planner.json"  # marks a model that rcot taught to plan
FORMAT = 1  # of that file


def is_planner(name: str) -> bool:
    """Whether rcot taught this model to plan."""
    path = hub.optional_file(name, FILE)
    if not path:
        return False
    version = read_json(path, dict).get("format")
    if version != FORMAT:
        raise InputError(f"{path}: planner format {version!r}, but this rcot reads {FORMAT}")
    return True


class ConvertedChat(BatchChat):
    """It writes what `TextChat(SHIPPED)` writes: in fp32, greedily, and to a form's grammar."""

    bare = True
    is_local = True
    repeatable = True

    def __init__(self) -> None:
        self._config = read_json(hub.needed_file(BASE, "config.json"), dict)
        self.models = {BASE: hub.revision(BASE), "planner": hub.revision(SHIPPED)}
        self.settings = {"planner": "planner"}

    def replies(
        self, messages: Sequence[Message], max_new_tokens: int, **options: Any
    ) -> list[str | Exception]:
        grammar = options["form"].grammar(max_new_tokens)
        texts = ["".join(map(str, message)) + "\n" for message in messages]
        return [self._write(text, grammar, max_new_tokens) for text in texts]

    def _write(self, text: str, grammar: str, limit: int) -> str | Exception:
        next_token = self._next_token  # first, as it is read while the tokenizer is
        prompt = self._tokenizer.tokenize_str(text)
        matcher = LLMatcher(self._tokenizer, grammar, log_level=0)
        end = self._config["eos_token_id"]
        past = self._past(0)
        unread = prompt
        written: list[int] = []
        while len(written) < limit and end not in written:
            logits, new = next_token(*_inputs(unread, past))
            past = np.concatenate([past, new], axis=3)
            allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: len(logits)]
            token = int(np.where(allowed, logits, -np.inf).argmax())
            if not matcher.consume_token(token):
                cause = matcher.get_error().splitlines()[0]
                return PolicyError(f"constrained decoding failed ({cause})")
            written.append(token)
            unread = [token]
        reply = self._tokenizer.decode_str([token for token in written if token != end])
        return Written.of(reply, (len(prompt), len(written)), cut_off=end not in written)

    def _past(self, length: int) -> NDArray[np.float32]:
        config = self._config
        channels = config["hidden_size"] // config["num_attention_heads"]
        shape = (config["num_hidden_layers"], 2, config["num_key_value_heads"], length, channels)
        return np.zeros(shape, np.float32)

    @functools.cached_property
    def _tokenizer(self) -> LLTokenizer:
        text = hub.needed_file(BASE, "tokenizer.json").read_text("utf-8")
        return LLTokenizer(text, eos_token=self._config["eos_token_id"], slices=[])

    @functools.cached_property
    def _next_token(self) -> int8.Part:
        def build() -> Any:
            from rcot.policy.networks import NextToken
            from rcot.policy.tracks.text_chat import TextChat

            return NextToken(TextChat(SHIPPED).model)

        def calls() -> int8.Calls:
            return [_inputs([1] * length, self._past(length + 1)) for length in (2, 4)]

        return int8.load(BASE, repr(self.models), "Planner", build, calls, int8.UNROUNDED)


def _inputs(tokens: list[int], past: NDArray[np.float32]) -> list[NDArray[Any]]:
    """What `NextToken` takes. A token attends to itself and to those before it."""
    read = past.shape[3]
    places = np.arange(read, read + len(tokens))
    is_later = np.arange(read + len(tokens)) > places[:, None]
    allowed = np.where(is_later, -np.inf, 0).astype(np.float32)
    return [np.array(tokens, np.int64), places, allowed, past]
