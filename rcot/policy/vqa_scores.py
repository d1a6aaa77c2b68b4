"""Two small models that answer multiple-choice questions by scoring each choice."""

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
    """A text-only model. Each question is recorded, with the probabilities as its reply."""

    def __init__(self, reader: str = READER) -> None:
        self._tokenizer = hub.load(AutoTokenizer, reader)
        self._reader = hub.load_model(AutoModelForSeq2SeqLM, reader).to(pick_device())

    @torch.inference_mode()
    def by_text(self, calls: list[Call], phrase: str, names: list[str]) -> NDArray[np.float32]:
        """log P(class | phrase) for each of the classes' `names`, without any picture."""
        started = time.perf_counter()
        options = "\n".join(f"- {name}" for name in names)
        prompt = f'Which of these is "{phrase}"?\nOPTIONS:\n{options}'
        device = self._reader.device
        question = self._tokenizer(prompt, return_tensors="pt").to(device)
        answers = self._tokenizer(names, padding=True, return_tensors="pt").to(device)

        # The question is encoded once, and each name is scored as the answer to it.
        encoded = self._reader.encoder(**question).last_hidden_state
        encoded = encoded.expand(len(names), -1, -1)
        logits = self._reader(encoder_outputs=(encoded,), labels=answers.input_ids).logits
        token_log_p = logits.log_softmax(-1).gather(2, answers.input_ids.unsqueeze(2)).squeeze(2)
        scores = (token_log_p * answers.attention_mask).sum(1)  # the mask leaves out padding
        return _record(calls, "scan", (), prompt, names, scores, started)


class VqaScores(Reader):
    """Adds a small VLM, the `checker`, for questions about a frame."""

    def __init__(self, reader: str, checker: str) -> None:
        super().__init__(reader)
        self._vlm = LocalChat(checker)

    def by_sight(
        self, episode: Episode, frame: int, phrase: str, names: list[str]
    ) -> NDArray[np.float32]:
        """log P(class | phrase, frame) for each of the classes' `names`, by the VLM."""
        started = time.perf_counter()
        letters = string.ascii_uppercase[: len(names)]
        lines = [f'Question: Which of these is "{phrase}"?', "Choices:"]
        for letter, name in zip(letters, names, strict=True):
            lines.append(f"{letter}. {name}")
        lines.append("Answer with the letter.")
        prompt = "\n".join(lines)
        answers = [[f" {letter}"] for letter in letters]
        scores = self._answer_logits(episode, frame, prompt, " Answer:", answers)
        return _record(episode.calls, "scan", (frame,), prompt, names, scores, started)

    def visible(self, episode: Episode, step: Step, frame: int) -> float:
        """The VLM's log-odds that the target is on the frame."""
        started = time.perf_counter()
        query = episode.query.rstrip("?")
        prompt = f'Is "{query}" visible in this image? Answer yes or no.'
        answers = [[" Yes", " yes", "Yes"], [" No", " no", "No"]]
        scores = self._answer_logits(episode, frame, prompt, "", answers)
        yes, no = _record(episode.calls, step, (frame,), prompt, ["yes", "no"], scores, started)
        return float(yes - no)

    @torch.inference_mode()
    def _answer_logits(
        self, episode: Episode, frame: int, prompt: str, prefix: str, answers: list[list[str]]
    ) -> torch.Tensor:
        """For each answer, the logit that the reply goes on from `prefix` with that answer.

        An answer is a list of spellings, whose first tokens' probabilities are added up.
        """
        image = Image.fromarray(episode.video[frame])
        inputs = self._vlm.encode([image, prompt], prefix, tiles=False)
        next_token_logits = self._vlm.model(**inputs, logits_to_keep=1).logits[0, -1].float()
        tokenizer = self._vlm.processor.tokenizer
        answer_logits = []
        for spellings in answers:
            first_tokens = [tokenizer.encode(spelling)[0] for spelling in spellings]
            answer_logits.append(next_token_logits[first_tokens].logsumexp(0))
        return torch.stack(answer_logits)


def _record(
    calls: list[Call],
    step: Step,
    frames: tuple[int, ...],
    prompt: str,
    names: Sequence[str],
    scores: torch.Tensor,
    started: float,
) -> NDArray[np.float32]:
    """Normalise the scores to log-probabilities, and append the question and those to `calls`."""
    log_p = scores.log_softmax(0).cpu().numpy()
    likeliest_first = np.argsort(-log_p)
    reply = ", ".join(f"P({names[i]}) = {np.exp(log_p[i]):.2f}" for i in likeliest_first)
    calls.append(Call(step, frames, prompt, reply, time.perf_counter() - started))
    return log_p
