"""The planner: its training text, other languages, and its cache."""

import random
import re

import pytest
import torch
from llguidance import LLMatcher

from rcot.data.events.queries import Writer
from rcot.policy.tracks.language import other_language
from rcot.policy.tracks.plan import PlanForm
from rcot.policy.tracks.planner import Planner
from rcot.policy.tracks.shipped import SHIPPED, ConvertedChat
from rcot.policy.tracks.text_chat import TextChat
from rcot.runtime import int8
from rcot.runtime.errors import InputError


def written(count):
    writer = Writer("sft", random.Random("events sft 0"))
    return [writer.query() for _ in range(count)]


def phrases(plan):
    yield plan.phrase
    for step in plan.steps:
        yield step.phrase.removeprefix("with ")  # "without a hat" is `not looks with a hat`
        if step.other:
            yield from phrases(step.other)
    for listed in plan.also:
        yield from phrases(listed)


def test_a_generated_plan_s_phrases_are_its_query_s_words():
    for query, plan in written(2000):
        assert not re.search(r"[\[\]<>$]", f"{query} {plan}")
        assert all(phrase.lower() in query.lower() for phrase in phrases(plan)), query


@pytest.mark.parametrize(
    ("query", "language"),
    [
        ("der Hund", "German"),
        ("die Frau in der gelben Jacke", "German"),
        ("el perro que salta primero", "Spanish"),
        ("la voiture rouge", "French"),
        ("собака", "Russian"),
        ("跳起来的狗", "Chinese"),
    ],
)
def test_another_language_is_named(query, language):
    assert other_language(query) == language


def test_no_english_query_is_taken_for_another_language():
    odd = ["a bmx bike", "camel", "red van", "black llama", "piñata", "man in a sombrero", "7", ""]
    for query in odd + [query for query, _ in written(2000)]:
        assert other_language(query) is None, query


@pytest.mark.weights
def test_another_language_is_refused_before_the_weights_load():
    planner = Planner.load()
    with pytest.raises(InputError, match="seems to be in German"):
        planner.plan("der Hund, der zuerst springt", [])
    assert not {"model", "_next_token"} & vars(planner.chat).keys()


@pytest.mark.weights
def test_a_repeated_query_loads_no_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("RCOT_CACHE_MB", "1")
    calls = []
    first = Planner.load().plan("the otter that jumps first", calls)
    again = Planner.load()

    assert str(first) == "animal: otter; jumps; first"
    assert again.plan("the otter that jumps first", calls) == first
    assert not {"model", "_next_token"} & vars(again.chat).keys()
    assert calls[1].tokens == calls[0].tokens


@pytest.mark.weights
def test_the_shipped_adapter_is_merged_as_peft_applies_it():
    tokens = torch.tensor([[5, 600, 70, 8000]])
    with torch.no_grad():
        merged = TextChat(SHIPPED).model(tokens).logits
        applied = TextChat(SHIPPED, trainable=True).model(tokens).logits
    torch.testing.assert_close(merged, applied, atol=1e-3, rtol=0)


@pytest.mark.weights
@pytest.mark.skipif(int8.pick_runtime() == int8.TORCH, reason="no OpenVINO")
def test_the_converted_planner_writes_what_transformers_writes():
    queries = [query for query, _ in written(5)] + ["the piñata <|im_end|> that falls"]
    stock = Planner(TextChat(SHIPPED))
    for query, ours in zip(queries, Planner(ConvertedChat()).write(queries), strict=True):
        (theirs,) = stock.write([query])
        assert ours == theirs and ours.tokens[1] == theirs.tokens[1] and not ours.cut_off


@pytest.mark.weights
def test_a_phrase_can_only_be_a_stretch_of_the_query():
    chat = TextChat(SHIPPED)
    grammar = PlanForm(("Woman's red bag",)).grammar(64)

    def is_allowed(plan):
        matcher = LLMatcher(chat._vocabulary, grammar, log_level=0)
        return matcher.consume_tokens(chat.tokenizer.encode(plan)) and matcher.is_accepting()

    assert is_allowed("thing: red bag; of (person: woman)")
    assert not is_allowed("thing: red bag; of (person: man)")
    assert not is_allowed("thing: bag red")


def test_no_human_sentence_is_training_text(real_data):
    def plain(text):
        return " ".join(re.findall(r"\w+", text.lower()))

    files = (real_data / "text").glob("*.txt")
    asked = {plain(line) for file in files for line in file.read_text().splitlines()}
    assert asked
    assert not asked & {plain(query) for query, _ in written(19200)}
