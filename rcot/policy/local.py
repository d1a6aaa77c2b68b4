"""A transformers image-text-to-text model on this machine, with or without a peft adapter."""

from collections import defaultdict, deque
from collections.abc import Container, Sequence
from functools import cached_property
from typing import Any

import torch
from llguidance import LLMatcher
from PIL import Image
from tokenizers.models import WordLevel
from transformers import AutoProcessor

from rcot.policy import tags
from rcot.policy.chat import BatchChat, Message, Written
from rcot.policy.codec import FILE, Codec
from rcot.policy.form import Form
from rcot.policy.weights import LoadedWeights, adapter_base, read_config
from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
from rcot.runtime.errors import InputError, PolicyError, UnusableExample, first_line

NARROW = 256  # below this width bf16 is no faster, and only makes replies differ between machines


def saved_codec(name: str) -> Codec:
    """The codec that rcot trained the model with; the default one if it did not."""
    path = hub.optional_file(name, FILE)
    return Codec.load(path) if path else Codec()


def usual_precision(config: Any, device: torch.device) -> torch.dtype:
    """The dtype for a model of this configuration, unless its training calls for a finer one."""
    width = getattr(config.get_text_config(), "hidden_size", NARROW)
    return torch.float32 if width < NARROW else pick_dtype(device)


class LocalChat(BatchChat):
    """The model `name`, in `dtype` or the device's usual one. Training gives its own `weights`."""

    is_local = True
    opening = ""  # the start of a free reply, if the model's chat template writes one

    def __init__(
        self, name: str, dtype: torch.dtype | None = None, weights: LoadedWeights | None = None
    ) -> None:
        self.device = pick_device()
        base, config = read_config(name)

        # Training may have saved a processor, with its own pixel budget, beside the adapter.
        saved = ("processor_config.json", "preprocessor_config.json")
        has_processor = any(hub.cached_file(name, file) for file in saved)
        self.processor = hub.load(AutoProcessor, name if has_processor else base)
        if not getattr(self.processor, "chat_template", None):
            raise InputError(f"{name} has no chat template, so it cannot be asked questions")
        self.opening = tags.keep_replies_whole(self.processor)

        weights = weights or LoadedWeights(name, dtype or usual_precision(config, self.device))
        weights.place(self.device)
        self.model = weights.model
        if self.model.generation_config.repetition_penalty:  # Qwen's; GRPO's rollouts have none
            self.model.generation_config.repetition_penalty = 1.0

        self.coordinates = "pixels" if config.model_type == "qwen2_5_vl" else "thousandths"
        parts = (base, adapter_base(weights.source) or base, name)
        self.models = {part: hub.revision(part) for part in dict.fromkeys(parts)}
        self.settings: dict[str, Any] = {
            "kind": "local",
            "model": name,
            "dtype": str(weights.precision),
        }

    def replies(
        self, messages: Sequence[Message], max_new_tokens: int, **options: Any
    ) -> list[str | Exception]:
        """Those with as many frames are written together, so that little of a batch is padding."""
        by_frames = defaultdict(list)
        for number, message in enumerate(messages):
            by_frames[len(_images(message))].append(number)

        written: dict[int, str | Exception] = {}
        batches = deque(by_frames.values())
        while batches:
            numbers = batches.popleft()
            try:
                texts = self._generate([messages[n] for n in numbers], max_new_tokens, **options)
                written.update(zip(numbers, texts, strict=True))
            except (UnusableExample, PolicyError) as error:
                if len(numbers) == 1:
                    written[numbers[0]] = error
                else:  # it may be one message's fault, so each is tried alone
                    batches.extend([number] for number in numbers)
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
        opening = "" if form else self.opening  # a grammar writes the first tag itself
        inputs = self.encode_batch(messages, opening)
        options: dict[str, Any] = {"max_new_tokens": max_new_tokens, "do_sample": temperature > 0}
        if temperature:
            options |= {"temperature": temperature, "top_p": top_p, "top_k": 0}
        if form:
            grammar = form.grammar(max_new_tokens)
            options["logits_processor"] = [_KeepToGrammar(self._vocabulary, grammar, len(messages))]
        try:
            output = self.model.generate(**inputs, **options | (request or {}))
        except torch.OutOfMemoryError as error:
            raise PolicyError(f"{self.device} ran out of memory; try fewer frames") from error
        except ValueError as error:
            if not request:
                raise
            raise InputError(f"the policy's request: {first_line(error)}") from error

        # An encoder-decoder's output starts with one token of its own, in place of the prompt.
        start = 1 if self.model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        replies = until_end(output[:, start:], self.end_tokens)
        prompt_lengths = inputs["attention_mask"].sum(1).tolist()
        image_tokens = self.image_tokens(inputs)
        written = []
        for row, ids in enumerate(replies):
            cut_off = ids[-1] not in self.end_tokens
            reply = Written.of(opening + self.decode(ids), (prompt_lengths[row], len(ids)), cut_off)
            reply.image_tokens = image_tokens[row]
            written.append(reply)
        return written

    def image_tokens(self, inputs: Any) -> list[int]:
        """For each message of a batch, how many of its tokens stand for pictures."""
        placeholder = getattr(self.model.config, "image_token_id", -1)  # not every model has one
        return (inputs["input_ids"] == placeholder).sum(1).tolist()

    def decode(self, ids: Sequence[int]) -> str:
        """A reply's text: with its tags, and without any control token."""
        return str(self.tokenizer.decode([id_ for id_ in ids if id_ not in self.control_tokens]))

    @property
    def tokenizer(self) -> Any:
        return self.processor.tokenizer

    @cached_property
    def control_tokens(self) -> dict[int, str]:
        return tags.control_tokens(self.tokenizer, self.model.config)

    @cached_property
    def _vocabulary(self) -> Any:
        return tags.grammar_vocabulary(self.tokenizer, set(self.control_tokens), self.end_tokens)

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
        content = []
        for part in message:
            if isinstance(part, str):
                content.append({"type": "text", "text": self._defuse(part)})
            else:
                content.append({"type": "image"})
        return [{"role": "user", "content": content}]

    def encode(self, message: Message, prefix: str = "", tiles: bool = True) -> Any:
        """The model's inputs for a message, with `prefix` as the start of its reply."""
        return self.encode_batch([message], prefix, tiles)

    def encode_batch(
        self, messages: Sequence[Message], prefix: str = "", tiles: bool = True
    ) -> Any:
        """As `encode`, for several messages. They are padded on the left."""
        texts = []
        for message in messages:
            prompt = self.processor.apply_chat_template(
                self.conversation(message), add_generation_prompt=True, tokenize=False
            )
            texts.append(prompt + prefix)
        images_by_message = [_images(message) for message in messages]
        images = [image for each in images_by_message for image in each]

        options: dict[str, Any] = {}
        if len(messages) > 1:
            options |= {"padding": True, "padding_side": "left"}
        if getattr(self.processor.image_processor, "do_image_splitting", False) and images:
            # SmolVLM would blow every image up to 2048 px and cut it into as many as 17 tiles.
            options["do_image_splitting"] = tiles and max(map(len, images_by_message)) == 1
            options["size"] = {"longest_edge": max(max(image.size) for image in images)}
        bos = self.tokenizer.bos_token
        inputs = self.processor(
            text=texts,
            images=images_by_message if images else None,
            add_special_tokens=not (bos and texts[0].startswith(bos)),
            return_tensors="pt",
            **options,
        )
        limit = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        length = inputs["input_ids"].shape[1]
        if limit and length >= limit:
            model = self.settings["model"]
            raise UnusableExample(f"{model} reads {limit} tokens, not {length}; use fewer frames")
        return inputs.to(self.device, self.model.dtype)

    def _check_words(self, text: str) -> None:
        """A model that knows only whole words, as the nano model does, must not guess at others."""
        backend = getattr(self.tokenizer, "backend_tokenizer", None)
        if backend and isinstance(backend.model, WordLevel):
            for word in text.split():
                if backend.token_to_id(word) is None or word in self.control_tokens.values():
                    model = self.settings["model"]
                    raise UnusableExample(f"{model} does not know the word {word!r}")

    def _defuse(self, text: str) -> str:
        """Keep a query or description that spells a control token, such as <image>, as text."""
        for token in self.control_tokens.values():
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text


class _KeepToGrammar:
    """A logits processor that lets through only the tokens which the grammar allows."""

    def __init__(self, vocabulary: Any, grammar: str, rows: int) -> None:
        self.matchers = [LLMatcher(vocabulary, grammar, log_level=0) for _ in range(rows)]
        self.started = False
        if self.matchers[0].is_error():
            raise RuntimeError(self.matchers[0].get_error())

    def __call__(self, ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for row, matcher in enumerate(self.matchers):
            if self.started and not matcher.is_stopped():
                matcher.consume_token(int(ids[row, -1]))
            allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            if matcher.is_error():  # from then on it would allow only the end of the reply
                cause = matcher.get_error().splitlines()[0]
                raise PolicyError(f"constrained decoding failed ({cause}); set constrain to never")
            banned = torch.ones_like(scores[row], dtype=torch.bool)
            banned[: len(allowed)] = allowed[: len(banned)].to(scores.device) == 0
            scores[row, banned] = -torch.inf
        self.started = True
        return scores


def _images(message: Message) -> list[Image.Image]:
    return [part for part in message if not isinstance(part, str)]


def until_end(replies: torch.Tensor, ends: Container[int]) -> list[list[int]]:
    """Each reply up to and including the token that ends it."""
    trimmed = []
    for row in replies.tolist():
        length = next((place + 1 for place, id_ in enumerate(row) if id_ in ends), len(row))
        trimmed.append(row[:length])
    return trimmed
