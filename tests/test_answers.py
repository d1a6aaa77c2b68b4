"""Reading answers, and a worked example of each reward, weight and metric."""

import math

import pytest
import torch

from rcot import rewards
from rcot.metrics import answers, segments
from rcot.policy.answers import parse_answer, read_span
from rcot.policy.replies import MalformedReply
from rcot.runtime.config import Weights
from rcot.trace import Segment
from rcot.train import token_weights

OPTIONS = ("A man is dunking", "a dog runs", "It does not move", "red square")


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        *((text, "B") for text in ("B", "b", "(B)", "B.", "**B**", "[B]", "Ｂ", "$\\boxed{B}$")),
        ("<think>A is wrong. <answer>A</answer></think><answer> B </answer>", "B"),
        ("<summary>A. It runs</summary><think>hm</think>B", "B"),
        ("Answer: B", "B"),
        ("The answer is B because A shows a man.", "B"),
        ("A man runs past, so the correct answer is (D).", "D"),
        ("**Final answer:** option c", "C"),
        ("I think it is B", "B"),
        ("B) a dog runs", "B"),
        ("C. It does not move", "C"),
        ("Option 2", "B"),
        ("Caption B: a dog runs", "B"),
        ("A dog runs.", "B"),
        ("A man is dunking", "A"),
        ("It is the red square.", "D"),
        ("The answer is A", "A"),
        ("A is correct", "A"),
        ("It opens on a red square. The correct option is B.", "B"),
        ("It opens on a red square. Then it barks.\n\n**B. a dog runs**", "B"),
        ("It opens on a red square. So it is \\boxed{B}", "B"),
        ("It opens on a red square. I pick B.", "B"),
        ("答案是B", "B"),
        ("Antwort:\n\nAntwort: B", "B"),
    ],
)
def test_letters_as_models_write_them(reply, letter):
    assert parse_answer(reply, "multiple choice", OPTIONS).value == letter


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "E",
        "A or B",
        "A, B",
        "A. x\nB. y",
        "Not B",
        "A cat sleeps",
        "<answer>B",
        "Option 0",
        "A red square is there. Then a dog runs.",
        "A. x\n\nB. y",
    ],
)
def test_no_clear_letter_is_no_answer(reply):
    with pytest.raises(MalformedReply):
        parse_answer(reply, "multiple choice", OPTIONS)


def test_options_that_are_letters_or_signs():
    options = ("y", "C++", "C#", "A")
    assert [parse_answer(text, "multiple choice", options).value for text in options] == [*"ABCA"]


def test_yes_and_no():
    said = ("Yes, he is not sitting.", "no", "A", "No.")
    found = [parse_answer(text, "multiple choice", ("yes", "no")).value for text in said]
    assert found == ["A", "B", "A", "B"]


@pytest.mark.parametrize(
    ("reply", "value"),
    [("3", "3"), ("3.0", "3"), ("There are three.", "3"), ("1,200 cm", "1200"), ("−.5", "-0.5"),
     ("12.5 m²", "12.5"), ("twenty-one", "21"), ("有3只狗", "3"), ("1/2", "0.5"),
     ("Of 12 frames, the answer is 3.", "3")],
)  # fmt: skip
def test_numbers(reply, value):
    assert parse_answer(reply, "numerical").value == value


@pytest.mark.parametrize("reply", ["2 or 3", "many", "1e999"])
def test_no_clear_number_is_no_answer(reply):
    with pytest.raises(MalformedReply):
        parse_answer(reply, "regression")


def test_spans():
    written = ("1.5-63", "1.5 to 63 s", "[0:01.5 -> 00:01:03]", "1.5s – 63s")
    assert {read_span(text) for text in written} == {(1.5, 63)}
    assert read_span("5-2") is read_span("soon") is None
    reply = "<time>1-2</time><caption>it runs</caption><think>so</think><time>4-5</time>Yes"
    assert parse_answer(reply, "free-form").segments == (Segment(1, 2, "it runs"), Segment(4, 5))


@pytest.mark.parametrize(
    ("kind", "predicted", "true", "expected"),
    [
        ("multiple choice", "B", "B", 1),
        ("numerical", "3", "3.0", 1),
        ("numerical", "3.1", "3", 0),
        ("regression", "8", "10", 0.8),
        ("regression", "25", "10", 0),
        ("regression", "0", "0", 1),
        ("OCR", "keep off the glass", "keep off\nthe grass", 0.75),
        ("OCR", "a b c d", "stop", 0),
        # Two of three words, one of two pairs, and a common run of two.
        ("free-form", "the dog sleeps", "the dog runs", (2 / 3 + 1 / 2 + 2 / 3) / 3),
        ("free-form", "ο σκύλος τρέχει", "Ο σκύλος τρέχει", 1),
        ("free-form", "Cats", "cat", 1),
        ("free-form", "caf\u00e9", "cafe\u0301", 1),
        ("free-form", "काला", "केला", 0),
    ],
)
def test_accuracy(kind, predicted, true, expected):
    assert answers.accuracy(predicted, true, kind) == pytest.approx(expected)


def test_mean_relative_accuracy():
    assert answers.mean_relative_accuracy(8.8, 10) == 0.8  # 12% is under 15%, 20% ... 50%
    assert answers.mean_relative_accuracy(3, 4) == 0.6  # and 25% counts as within 25%


def test_span_and_caption_scores():
    true = [Segment(0, 4, "the dog runs"), Segment(10, 12, "it sits")]
    predicted = [Segment(10, 15, "it sits"), Segment(0, 3, "the dog running")]
    assert segments.span_scores(predicted, true) == pytest.approx(
        {"mIoU": (0.75 + 0.4) / 2, "R@0.3": 1, "R@0.5": 0.5}
    )
    # Stems match all five words in one run, for which METEOR takes off 0.5 x (1/5)^3.
    assert segments.caption_scores(predicted, true) == pytest.approx(
        {"BLEU-1": 0.8, "METEOR": 0.996, "ROUGE-L": 1}
    )
    assert not any((segments.span_scores([], true) | segments.caption_scores([], true)).values())


def test_next_gqas_intersection_over_prediction():
    true = [Segment(0, 4), Segment(10, 12)]
    spans = ([Segment(1, 2)], [Segment(3, 4), Segment(6, 7)], [Segment(11, 11)], [])
    assert [segments.span_iop(predicted, true) for predicted in spans] == [1, 0.25, 1, 0]


def test_the_semantic_reward_is_gated_scaled_and_capped():
    found = [rewards.semantic_reward(*pair) for pair in ((0.2, 0.1), (0.7, 1), (-0.3, 1), (0.4, 0))]
    assert found == [0.4, 1, 0, 0]
    assert rewards.described("Let me look at 2.5 s. A dog runs. So B.") == "A dog runs. So B."
    assert rewards.described("One sentence only.") == ""


def test_a_repeated_format():
    tags, once = ("time", "caption", "answer"), "<time>1-2</time> <caption>a</caption>"
    replies = (once * 2, once + "<time>3-4</time>", "")
    assert [rewards.format_reward(f"{r}<answer>A</answer>", tags, True) for r in replies] == [
        1,
        0,
        0,
    ]


def rollout(summary, think, right, similarity=0.0):
    """Three tokens over two words: one of the summary, one of the thought, and the answer."""
    log_p = torch.tensor([[p, 1 - p] for p in (summary, think, 0.5)]).log()
    return token_weights.Scored(log_p, [0], [1], right, similarity)


GROUP = [rollout(0.9, 0.5, True, 0.8), rollout(0.7, 0.5, True), rollout(0.2, 1 - 1e-7, False)]


def weighed(group=GROUP, **settings):
    return torch.stack(token_weights.token_weights(group, Weights(**settings))).T.tolist()


def test_self_supervised_cvk_and_dynamic_dvr():
    # The two right rollouts make an anchor of 0.8.
    kls = [p * math.log(p / 0.8) + (1 - p) * math.log((1 - p) / 0.2) for p in (0.9, 0.7, 0.2)]
    summary, think, answer = weighed()
    cvk = [1 - 0.5 * (1 - math.exp(-3 * kl / sum(kls))) for kl in kls]
    assert summary == pytest.approx(cvk, abs=1e-5)
    # The two even guesses have 1.5 times the mean entropy, and a third of the group is wrong.
    assert think == pytest.approx([1 + 0.7 * (1 - math.exp(-1.5)) / 3] * 2 + [1], abs=1e-5)
    assert answer == [1, 1, 1]


def test_a_model_that_is_nearly_sure_still_has_its_tokens_weighed_apart():
    sure = [rollout(0.999, 0.999, True), rollout(0.99, 0.99, False), rollout(0.999, 0.999, False)]
    summary, think, _ = weighed(sure)
    assert summary[0] - summary[1] > 0.4 and think[1] - think[0] > 0.2


def test_supervised_cvk_and_the_other_dvrs():
    assert token_weights.similarity(0.5, 1.0) == pytest.approx(0.65)
    summary, think, _ = weighed(cvk="supervised", dvr="static", summary_scale=2)
    assert summary == pytest.approx([2.8, 2, 2])
    assert think[0] == pytest.approx(1 + 0.7 * (1 - math.exp(-1.5)), abs=1e-5)
    # The group's mean thought is (2/3, 1/3), so the sure rollout has KL = ln 1.5.
    sure, even = math.log(1.5), math.log(0.75) / 2 + math.log(1.5) / 2
    expected = 1 + 0.7 * (1 - math.exp(-3 * sure / (sure + 2 * even)))
    assert weighed(dvr="static", dvr_by="kl")[1][2] == pytest.approx(expected, abs=1e-4)
    assert weighed(cvk="off", dvr="off") == [[1, 1, 1]] * 3


def test_no_right_answer_and_a_missing_section_leave_weights_of_one():
    assert weighed([GROUP[2], rollout(0.9, 0.5, False)])[0] == [1, 1]
    bare = token_weights.Scored(GROUP[0].log_p, [], [], True)
    assert [row[0] for row in weighed([bare, *GROUP])] == [1, 1, 1]
    longer = token_weights.Scored(GROUP[2].log_p, [0, 1], [], False)  # past the anchor's end
    assert weighed([longer, GROUP[0]])[1][0] == 1
