"""The language model that turns a query into a plan. It never sees the video."""

import os
import re
import time
from collections.abc import Sequence
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from rcot.policy.chat import BatchChat, Message
from rcot.policy.local import LocalChat
from rcot.policy.replies import MalformedReply
from rcot.policy.tracks.language import other_language
from rcot.policy.tracks.plan import Plan, PlanForm
from rcot.policy.weights import adapter_base
from rcot.runtime import hub
from rcot.runtime.cache import cached
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError, PolicyError, UnusableExample
from rcot.runtime.io import read_json
from rcot.runtime.options import TIMEOUT
from rcot.trace import Call

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHIPPED = str(Path(__file__).parents[2] / "models" / "planner")
FILE = "rcot_planner.json"  # marks a model that rcot taught to plan
FORMAT = 1  # of that file
MAX_TOKENS = 96
MAX_SERVED_TOKENS = 4096  # a served model may think before it answers


class TextChat(LocalChat):
    """A causal language model. One that rcot trained reads the bare query, with no template."""

    def __init__(self, name: str, trainable: bool = False) -> None:
        self.device = pick_device()
        base = _base_of(name) or name

        self.processor = hub.load(AutoTokenizer, base)
        self.bare = trainable or is_planner(name)
        if not self.bare and not self.processor.chat_template:
            raise InputError(f"{name} has no chat template, so it cannot be asked for plans")
        if not self.processor.pad_token:
            self.processor.pad_token = self.processor.eos_token

        self._name = name
        self.trainable = trainable

        # The shipped planner is recorded under one name, wherever rcot is installed.
        recorded_name = "planner" if name == SHIPPED else name
        self.models = {base: hub.revision(base), recorded_name: hub.revision(name)}
        self.settings = {"planner": recorded_name}

    @cached_property
    def model(self) -> Any:
        """Loaded when first needed, which a plan from the cache never is."""
        base = _base_of(self._name)
        dtype: Any = "auto"
        if self.bare or base or self.device.type == "cpu":
            dtype = torch.float32  # half precision would round a merged adapter away
        model = hub.load_model(AutoModelForCausalLM, base or self._name, dtype=dtype)
        if self._name == SHIPPED and not self.trainable:
            _merge_shipped(model)
        elif base:
            from peft import PeftModel

            with hub.loading(self._name):
                model = PeftModel.from_pretrained(model, self._name, is_trainable=self.trainable)
            if not self.trainable:
                model = model.merge_and_unload()
        return model.to(self.device).eval()

    @property
    def tokenizer(self) -> Any:
        return self.processor

    def prompt(self, text: str) -> str:
        if self.bare:
            return self._defuse(text) + "\n"
        turns = [{"role": "user", "content": self._defuse(text)}]
        return str(
            self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        )

    def encode_batch(
        self, messages: Sequence[Message], prefix: str = "", tiles: bool = True
    ) -> Any:
        texts = [self.prompt("".join(map(str, message))) + prefix for message in messages]
        options = {"padding": True, "padding_side": "left", "add_special_tokens": self.bare}
        return self.tokenizer(texts, return_tensors="pt", **options).to(self.device)


def _base_of(name: str) -> str | None:
    """As `adapter_base`, which would import peft to read the shipped adapter's."""
    return BASE if name == SHIPPED else adapter_base(name)


@torch.no_grad()
def _merge_shipped(model: Any) -> None:
    """Add the shipped adapter to the weights as peft would, without the wait for its import."""
    config = read_json(Path(SHIPPED, "adapter_config.json"), dict)
    scale = config["lora_alpha"] / config["r"]
    factors = load_file(Path(SHIPPED, "adapter_model.safetensors"))
    for name, layer in model.named_modules(prefix="base_model.model"):
        if f"{name}.lora_A.weight" in factors:
            down = factors[f"{name}.lora_A.weight"]
            up = factors[f"{name}.lora_B.weight"]
            layer.weight.addmm_(up.float(), down.float(), alpha=scale)


class Planner:
    """Writes the plan for a query.

    A model that rcot trained reads the bare query. Any other is first told the language of plans,
    with examples.

    Args:
        chat: The model. `Planner.load` makes one from a name.

    >>> planner = Planner.load()
    >>> plan = planner.plan("the dog that jumps first", calls=[])
    """

    def __init__(self, chat: BatchChat) -> None:
        self.chat = chat
        self.taught = getattr(chat, "bare", False)
        self.max_new_tokens = MAX_TOKENS if isinstance(chat, LocalChat) else MAX_SERVED_TOKENS

    @staticmethod
    def load(spec: str = SHIPPED, timeout: float = TIMEOUT) -> "Planner":
        """Load a planner.

        Args:
            spec: A folder, a hub name or a server's URL. The default comes with rcot.
            timeout: How many seconds to wait for a server.
        """
        if re.match(r"https?://", spec, re.I):
            from rcot.policy.served import ServedChat

            return Planner(ServedChat(spec, timeout))
        name = os.path.expanduser(spec)
        config = hub.load(AutoConfig, _base_of(name) or name)
        if config.model_type in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            return Planner(LocalChat(name))
        return Planner(TextChat(name))

    def question(self, query: str) -> str:
        if self.taught:
            return query.lower() if query.isupper() or query.istitle() else query
        rules = resources.files(__package__).joinpath("instructions.txt").read_text("utf-8")
        return f"{rules}\nQuery: {query}\nPlan:"

    def write(self, queries: Sequence[str]) -> Sequence[str | Exception]:
        """The model's reply to each query, not yet parsed, or the error that took its place."""
        messages = [[self.question(query)] for query in queries]
        return self.chat.replies(messages, self.max_new_tokens, form=self._form(queries))

    def _form(self, queries: Sequence[str]) -> PlanForm:
        """A taught model was shown only phrases that it could copy, and is held to those."""
        return PlanForm(tuple(map(self.question, queries)) if self.taught else ())

    def plan(self, query: str, calls: list[Call]) -> Plan:
        """The plan for the query. The exchange is added to `calls`, even if it cannot be read."""
        started = time.perf_counter()
        error = None
        self._check_language(query)
        reply = self._reply(query)
        try:
            if getattr(reply, "cut_off", False):
                raise MalformedReply("it was cut off; try a shorter query")
            return Plan.parse(reply)
        except MalformedReply as fault:
            error = str(fault)
            raise PolicyError(f"the plan {reply[:200]!r} cannot be read: {fault}") from fault
        finally:
            call = Call(
                step="scan",
                frames=(),
                prompt=self.question(query),
                reply=str(reply),
                seconds=time.perf_counter() - started,
                error=error,
                tokens=getattr(reply, "tokens", None),
                constrained=not getattr(reply, "schema_refused", False),
                notes=getattr(reply, "notes", ()),
            )
            calls.append(call)

    def _check_language(self, query: str) -> None:
        language = other_language(query) if self.taught else None
        if language:
            raise UnusableExample(
                f"the query {query!r} seems to be in {language}; write it in English, "
                "or give --plan or a planner that reads it"
            )

    def _reply(self, query: str) -> str:
        """A saved language model's replies are kept on disk. A server's model may change."""

        def ask() -> str:
            (reply,) = self.write([query])
            if isinstance(reply, Exception):
                raise reply
            return reply

        if not isinstance(self.chat, TextChat) or self.chat.trainable:
            return ask()
        grammar = self._form([query]).grammar(self.max_new_tokens)
        asked = (self.question(query), grammar, str(self.max_new_tokens))
        return cached(("plan", repr(self.chat.models), *asked), ask)


def is_planner(name: str) -> bool:
    """Whether rcot taught this model to plan."""
    path = hub.optional_file(name, FILE)
    if not path:
        return False
    version = read_json(path, dict).get("format")
    if version != FORMAT:
        raise InputError(f"{path}: planner format {version!r}, but this rcot reads {FORMAT}")
    return True
