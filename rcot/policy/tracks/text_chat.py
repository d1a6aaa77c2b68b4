"""A planner that transformers runs."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from rcot.policy.chat import Message
from rcot.policy.local import LocalChat
from rcot.policy.tracks.shipped import BASE, SHIPPED, is_planner
from rcot.policy.weights import adapter_base
from rcot.runtime import hub
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json


def load_chat(spec: str) -> LocalChat:
    """The model in a folder or on the hub. It may be a VLM, which is then shown no pictures."""
    name = os.path.expanduser(spec)
    config = hub.load(AutoConfig, _base_of(name) or name)
    if config.model_type in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        return LocalChat(name)
    return TextChat(name)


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
        self.repeatable = not trainable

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
