"""A small text-only model that says which class of object a roundabout phrase means."""

import time

import numpy as np
from numpy.typing import NDArray

from rcot.runtime import hub
from rcot.runtime.device import pick_device
from rcot.runtime.keeping import kept
from rcot.runtime.model_cache import cached_answer
from rcot.trace import Call

READER = "google/flan-t5-base"


def which_class(phrase: str, names: list[str], calls: list[Call]) -> NDArray[np.float32]:
    """P(class | phrase) for each of the classes' `names`. The exchange is added to `calls`."""
    started = time.perf_counter()
    options = "\n".join(f"- {name}" for name in names)
    prompt = f'Which of these is "{phrase}"?\nOPTIONS:\n{options}'
    probabilities = cached_answer(READER, [prompt], lambda: _reader().choose(prompt, names))

    likeliest_first = np.argsort(-probabilities)
    reply = ", ".join(f"P({names[i]}) = {probabilities[i]:.2f}" for i in likeliest_first)
    calls.append(Call("scan", (), prompt, reply, time.perf_counter() - started))
    return probabilities


class _Reader:
    def __init__(self) -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        self.tokenizer = hub.load(AutoTokenizer, READER)
        self.model = hub.load_model(AutoModelForSeq2SeqLM, READER)
        self.model.to(pick_device()).requires_grad_(False)

    def choose(self, prompt: str, names: list[str]) -> NDArray[np.float32]:
        """The prompt is encoded once, and each name is scored as the answer to it."""
        question = self.tokenizer(prompt, return_tensors="pt").to(self.model.device)
        answers = self.tokenizer(names, padding=True, return_tensors="pt").to(self.model.device)
        encoded = self.model.encoder(**question).last_hidden_state.expand(len(names), -1, -1)
        logits = self.model(encoder_outputs=(encoded,), labels=answers.input_ids).logits
        token_log_p = logits.log_softmax(-1).gather(2, answers.input_ids.unsqueeze(2)).squeeze(2)
        scores = (token_log_p * answers.attention_mask).sum(1)  # the mask leaves out padding
        return scores.softmax(0).cpu().numpy()


_reader = kept()(_Reader)
