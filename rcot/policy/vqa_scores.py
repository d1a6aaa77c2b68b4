"""Two small models that answer closed questions by their logits."""

import string
import time
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from rcot.policy.base import Episode
from rcot.policy.local import LocalChat
from rcot.runtime import hub
from rcot.runtime.device import pick_device
from rcot.trace import Call, Step

READER = "google/flan-t5-base"
MAX_CHOICES = len(string.ascii_uppercase)


class Reader:
    """Every question goes into the calls, with the model's scores as its reply."""

    def __init__(self, reader: str = READER) -> None:
        self._tokenizer = hub.load(AutoTokenizer, reader)
        self._reader = hub.load_model(AutoModelForSeq2SeqLM, reader).to(pick_device())

    @torch.inference_mode()
    def by_text(self, calls: list[Call], phrase: str, names: list[str]) -> NDArray[np.float32]:
        """log P(class | phrase) by the language model, which sees no picture."""
        started = time.perf_counter()
        prompt = f'Which of these is "{phrase}"?\nOPTIONS:\n' + "\n".join(f"- {n}" for n in names)
        question = self._tokenizer(prompt, return_tensors="pt").to(self._reader.device)
        answers = self._tokenizer(names, padding=True, return_tensors="pt").to(self._reader.device)
        encoded = self._reader.encoder(**question).last_hidden_state.expand(len(names), -1, -1)
        logits = self._reader(encoder_outputs=(encoded,), labels=answers.input_ids).logits
        tokens = logits.log_softmax(-1).gather(2, answers.input_ids[..., None])[..., 0]
        scores = (tokens * answers.attention_mask).sum(1)
        return _record(calls, "scan", (), prompt, names, scores, started)


class VqaScores(Reader):
    def __init__(self, reader: str, checker: str) -> None:
        super().__init__(reader)
        self._vlm = LocalChat(checker)

    def by_sight(
        self, episode: Episode, frame: int, phrase: str, names: list[str]
    ) -> NDArray[np.float32]:
        """log P(class | phrase, frame) by the VLM."""
        started = time.perf_counter()
        letters = string.ascii_uppercase[: len(names)]
        choices = "".join(
            f"{letter}. {name}\n" for letter, name in zip(letters, names, strict=True)
        )
        prompt = (
            f'Question: Which of these is "{phrase}"?\nChoices:\n{choices}Answer with the letter.'
        )
        scores = self._next_token(episode, frame, prompt, " Answer:", [[f" {c}"] for c in letters])
        return _record(episode.calls, "scan", (frame,), prompt, names, scores, started)

    def visible(self, episode: Episode, step: Step, frame: int) -> float:
        """The VLM's log-odds that the target is on the frame."""
        started = time.perf_counter()
        prompt = f'Is "{episode.query.rstrip("?")}" visible in this image? Answer yes or no.'
        spellings = [[" Yes", " yes", "Yes"], [" No", " no", "No"]]
        scores = self._next_token(episode, frame, prompt, "", spellings)
        yes, no = _record(episode.calls, step, (frame,), prompt, ["yes", "no"], scores, started)
        return float(yes - no)

    @torch.inference_mode()
    def _next_token(
        self, episode: Episode, frame: int, prompt: str, prefix: str, answers: list[list[str]]
    ) -> torch.Tensor:
        image = Image.fromarray(episode.video[frame])
        inputs = self._vlm.encode([image, prompt], prefix, tiles=False)
        logits = self._vlm.model(**inputs, logits_to_keep=1).logits[0, -1].float()
        encode = self._vlm.processor.tokenizer.encode
        return torch.stack([logits[[encode(s)[0] for s in a]].logsumexp(0) for a in answers])


def _record(
    calls: list[Call],
    step: Step,
    frames: tuple[int, ...],
    prompt: str,
    names: Sequence[str],
    scores: torch.Tensor,
    started: float,
) -> NDArray[np.float32]:
    log_p = scores.log_softmax(0).cpu().numpy()
    reply = ", ".join(f"P({names[i]}) = {np.exp(log_p[i]):.2f}" for i in np.argsort(-log_p))
    calls.append(Call(step, frames, prompt, reply, time.perf_counter() - started))
    return log_p
