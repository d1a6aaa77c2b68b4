"""A transformers image-text-to-text model on this machine, with or without a peft adapter."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from functools import cached_property, partial
from itertools import count
from typing import Any

import torch
from llguidance import LLMatcher
from llguidance.hf import from_tokenizer
from PIL import Image
from tokenizers.models import WordLevel
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
from transformers.utils import find_adapter_config_file

from rcot.policy.chat import BatchChat, Message, Written
from rcot.policy.codec import FILE, Codec
from rcot.policy.form import Form
from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
from rcot.runtime.errors import InputError, PolicyError, UnusableExample, first_line

NARROW = 256  # below this width bf16 is no faster, and only makes replies differ between machines


def saved_codec(name: str) -> Codec:
    """The codec that rcot trained the model with; the default one if it did not."""
    path = hub.optional_file(name, FILE)
    return Codec.load(path) if path else Codec()


def read_config(name: str) -> tuple[str, Any]:
    """The model itself, or an adapter's base, and its configuration. No weight is loaded."""
    config = hub.load(AutoConfig, base := adapter_base(name) or name)
    if config.model_type not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise InputError(f"{base} is a {config.model_type} model, not an image-text-to-text model")
    return base, config


class LocalChat(BatchChat):
    def __init__(self, name: str, dtype: torch.dtype | None = None) -> None:
        self.device = pick_device()
        base, config = read_config(name)
        narrow = getattr(config.get_text_config(), "hidden_size", NARROW) < NARROW
        dtype = dtype or (torch.float32 if narrow else pick_dtype(self.device))
        # Training may have saved a processor, with its own pixel budget, beside the adapter.
        saved = ("processor_config.json", "preprocessor_config.json")
        own_processor = any(hub.cached_file(name, file) for file in saved)
        self.processor = hub.load(AutoProcessor, name if own_processor else base)
        if not getattr(self.processor, "chat_template", None):
            raise InputError(f"{name} has no chat template, so it cannot be asked questions")
        self.model = hub.load_model(AutoModelForImageTextToText, base, dtype=dtype)
        if base != name:
            from peft import PeftModel

            with hub.loading(name):
                self.model = PeftModel.from_pretrained(self.model, name).merge_and_unload()
        self.model.to(self.device).eval()
        if self.model.generation_config.repetition_penalty:  # Qwen's; GRPO's rollouts have none
            self.model.generation_config.repetition_penalty = 1.0

        self.coordinates = "pixels" if config.model_type == "qwen2_5_vl" else "thousandths"
        self.models = {model: hub.revision(model) for model in dict.fromkeys((base, name))}
        self.settings: dict[str, Any] = {"kind": "local", "model": name, "dtype": str(dtype)}

    def replies(
        self, messages: Sequence[Message], max_new_tokens: int, **options: Any
    ) -> list[str | Exception]:
        """Those with as many frames are written together, so that little of a batch is padding."""
        alike, written = defaultdict(list), dict[int, str | Exception]()
        for number, message in enumerate(messages):
            alike[sum(not isinstance(part, str) for part in message)].append(number)
        for numbers in (groups := list(alike.values())):  # which grows
            try:
                own = self._generate([messages[n] for n in numbers], max_new_tokens, **options)
                written.update(zip(numbers, own, strict=True))
            except (UnusableExample, PolicyError) as error:  # which may be one message's fault
                groups += [[n] for n in numbers] if numbers[1:] else []
                written[numbers[0]] = error
        return [written[number] for number in range(len(messages))]

    @torch.inference_mode()
    def _generate(
        self,
        messages: Sequence[Message],
        max_new_tokens: int,
        temperature: float = 0.0,
        top_p: float = 1.0,
        request: dict[str, Any] | None = None,
        form: Form | None = None,
    ) -> list[Written]:
        inputs = self._encode(messages, "", tiles=True)
        start = 0 if self.model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        options: dict[str, Any] = {"max_new_tokens": max_new_tokens, "do_sample": temperature > 0}
        options |= {"temperature": temperature, "top_p": top_p, "top_k": 0} if temperature else {}
        if form:
            options["logits_processor"] = [
                self._keep_to(form.grammar(max_new_tokens), len(messages))
            ]
        try:
            output = self.model.generate(**inputs, **options | (request or {}))[:, start:]
        except torch.OutOfMemoryError as error:
            raise PolicyError(f"{self.device} ran out of memory; try fewer frames") from error
        except ValueError as error:
            if not request:
                raise
            raise InputError(f"the policy's request: {first_line(error)}") from error
        texts = self.processor.batch_decode(output, skip_special_tokens=True)
        replies, read = until_end(output, self.end_tokens), inputs["attention_mask"].sum(1).tolist()
        return [
            Written.of(text, (length, len(ids)), ids[-1] not in self.end_tokens)
            for text, length, ids in zip(texts, read, replies, strict=True)
        ]

    def _keep_to(self, grammar: str, rows: int) -> Callable[[Any, torch.Tensor], torch.Tensor]:
        """A logits processor that lets through only the tokens which the grammar allows."""
        matchers, steps = (
            [LLMatcher(self._vocabulary, grammar, log_level=0) for _ in range(rows)],
            count(),
        )
        if matchers[0].is_error():
            raise RuntimeError(matchers[0].get_error())

        def process(ids: Any, scores: torch.Tensor) -> torch.Tensor:
            started = next(steps) > 0
            for row, matcher in enumerate(matchers):
                if started and not matcher.is_stopped():
                    matcher.consume_token(int(ids[row, -1]))
                allowed = torch.frombuffer(
                    bytearray(matcher.compute_logit_bias()), dtype=torch.uint8
                )
                banned = torch.ones_like(scores[row], dtype=torch.bool)
                banned[: len(allowed)] = allowed[: len(banned)].to(scores.device) == 0
                scores[row, banned] = -torch.inf
            return scores

        return process

    @property
    def tokenizer(self) -> Any:
        return self.processor.tokenizer

    @cached_property
    def _special(self) -> list[str]:
        tokens = self.tokenizer.added_tokens_decoder.values()
        return [token.content for token in tokens if token.special]

    @cached_property
    def _vocabulary(self) -> Any:
        return from_tokenizer(self.tokenizer, eos_token=sorted(self.end_tokens))

    @property
    def end_tokens(self) -> set[int]:
        ends = self.model.generation_config.eos_token_id
        listed = ends if isinstance(ends, list) else [ends]
        return {id_ for id_ in (self.tokenizer.eos_token_id, *listed) if id_ is not None}

    def seen_size(self, image: Image.Image) -> tuple[int, int]:
        resizer = self.processor.image_processor
        grid = resizer(images=[image], return_tensors="pt").get("image_grid_thw")
        if grid is None:
            return image.size
        _, rows, columns = grid[0].tolist()
        return columns * resizer.patch_size, rows * resizer.patch_size

    def conversation(self, message: Message) -> list[dict[str, Any]]:
        """The message as a chat template takes it, with a placeholder for each image."""
        self._check_words(" ".join(part for part in message if isinstance(part, str)))
        content = [
            {"type": "text", "text": self._defuse(p)} if isinstance(p, str) else {"type": "image"}
            for p in message
        ]
        return [{"role": "user", "content": content}]

    def encode(self, message: Message, prefix: str = "", tiles: bool = True) -> Any:
        """The model's inputs for a message, with `prefix` as the start of its reply."""
        return self._encode([message], prefix, tiles)

    def _encode(self, messages: Sequence[Message], prefix: str, tiles: bool) -> Any:
        own = [[part for part in message if isinstance(part, Image.Image)] for message in messages]
        images = [image for each in own for image in each]
        template = partial(self.processor.apply_chat_template, add_generation_prompt=True)
        texts = [template(self.conversation(each), tokenize=False) + prefix for each in messages]
        options: dict[str, Any] = {"padding": True, "padding_side": "left"} if texts[1:] else {}
        if getattr(self.processor.image_processor, "do_image_splitting", False) and images:
            # SmolVLM would blow every image up to 2048 px and cut it into as many as 17 tiles.
            options["do_image_splitting"] = tiles and max(map(len, own)) == 1
            options["size"] = {"longest_edge": max(max(image.size) for image in images)}
        bos = self.tokenizer.bos_token
        inputs = self.processor(
            text=texts,
            images=own if images else None,
            add_special_tokens=not (bos and texts[0].startswith(bos)),
            return_tensors="pt",
            **options,
        )
        limit = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if limit and (length := inputs["input_ids"].shape[1]) >= limit:
            model = self.settings["model"]
            raise UnusableExample(f"{model} reads {limit} tokens, not {length}; use fewer frames")
        return inputs.to(self.device, self.model.dtype)

    def _check_words(self, text: str) -> None:
        """A model that knows only whole words, as the nano model does, must not guess at others."""
        backend = getattr(self.tokenizer, "backend_tokenizer", None)
        if backend and isinstance(backend.model, WordLevel):
            for word in text.split():
                if backend.token_to_id(word) is None or word in self._special:
                    model = self.settings["model"]
                    raise UnusableExample(f"{model} does not know the word {word!r}")

    def _defuse(self, text: str) -> str:
        """Keep a query or description that spells a control token, such as <image>, as text."""
        for token in self._special:
            text = text.replace(token, re.sub(r"^.", r"\g<0> ", token))
        return text


def until_end(replies: torch.Tensor, ends: Container[int]) -> list[list[int]]:
    """Each reply up to and including the token that ends it."""
    rows = replies.tolist()
    return [row[: next((n for n, i in enumerate(row, 1) if i in ends), None)] for row in rows]


def adapter_base(name: str) -> str | None:
    """The model that an adapter was trained on; None if `name` is no adapter."""
    with hub.loading(name):
        if not find_adapter_config_file(name):
            return None
        from peft import PeftConfig

        base = PeftConfig.from_pretrained(name).base_model_name_or_path
    if not base:
        raise InputError(f"{name}: adapter_config.json names no base_model_name_or_path")
    return str(base)
