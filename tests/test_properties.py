"""What must hold for any input. The examples are drawn from a fixed seed."""

import contextlib
import csv
import io

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from test_metrics import plain_f

from rcot import rewards
from rcot.eval.tables import read_rows, write_rows
from rcot.metrics import answers, j_and_f, segments
from rcot.policy import nano, replies
from rcot.policy.answers import parse_answer
from rcot.policy.replies import Canvas, MalformedReply
from rcot.runtime.options import ANSWER_TYPES
from rcot.trace import Box, Segment, Target

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

TAGS = [f"<{s}{t}>" for s in ("", "/") for t in "think answer description time caption".split()]
BITS = [*TAGS, *'A B 2 99 -1 1e999 1-2 [] [{"bbox_2d": [1,2,30,40]}] ``` x1 y2 ; ٣ ²'.split(), " "]
texts = st.lists(st.sampled_from(BITS) | st.text(max_size=3), max_size=12).map("".join)
sides = st.integers(16, 4000)


@st.composite
def targets(draw, width=100, height=100):
    x0, y0 = draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))
    box = Box(x0, y0, draw(st.integers(x0 + 1, width)), draw(st.integers(y0 + 1, height)))
    return Target(box, box.center)


def parse_every_way(text):
    """Each parser gives a value within its bounds, or says that the reply is malformed."""
    canvas, frames = Canvas(32, 32, 640, 480), (3, 9, 15)
    for parse, sound in [
        (lambda: replies.parse_scan(text, frames), lambda s: s.proposal.frame in frames),
        (lambda: replies.parse_proposal(text, frames, (9,)), lambda p: p.frame == 9),
        (lambda: replies.parse_verdict(text), lambda v: v.answer in ("A", "B")),
        (lambda: replies.parse_grounding(text, canvas), lambda g: inside(g, text)),
        (lambda: nano.parse_grounding(text, canvas), lambda g: inside(g, text)),
        (lambda: parse_answer(text, ANSWER_TYPES[0], ("x", "no")), lambda a: a.value in ("A", "B")),
        (lambda: parse_answer(text, "numerical"), lambda a: np.isfinite(float(a.value))),
        (lambda: parse_answer(text, "free-form"), lambda a: a.value),
    ]:
        with contextlib.suppress(MalformedReply):
            assert sound(parse())


def inside(grounding, text):
    whole, boxes = Box(0, 0, 640, 480), [target.box for target in grounding.targets]
    return all(box.area and box.intersect(whole) == box for box in boxes) and (boxes or "[" in text)


@settings(max_examples=400)
@given(texts | texts.map("<think>so</think><answer>{}</answer>".format))
@example("*" * 20_000)  # a run of stars can take a careless pattern quadratic time
def test_any_reply_is_read_or_called_malformed(text):
    parse_every_way(text)


@given(texts, texts)
def test_the_format_reward_is_for_the_bare_sections_alone(thought, stray):
    def reward(reply):
        return rewards.format_reward(reply, ("think", "answer"))

    reply = f"<think>so {thought}</think><answer>A</answer>"
    assert reward(reply) == (
        not any(tag in thought for tag in TAGS if "time" not in tag and "cap" not in tag)
    )
    assert not reward(f"{reply}{stray}.") and not reward(f".{stray}{reply}")


@given(st.data(), sides, sides, st.tuples(sides, sides) | st.just((nano.GRID, nano.GRID)))
def test_a_box_comes_back_within_a_step_of_the_grid(data, width, height, grid):
    target, canvas = data.draw(targets(width, height)), Canvas(*grid, width, height)
    language = nano if grid == (nano.GRID, nano.GRID) else replies
    (back,) = language.parse_grounding(language.write_targets([target], canvas), canvas).targets
    steps = np.array([width / grid[0], height / grid[1]] * 2)
    assert (np.abs(np.subtract([*back.box], [*target.box])) <= 1.5 * steps + 1e-6).all()


@given(st.data(), st.lists(targets(), max_size=4), st.lists(targets(), max_size=4))
def test_matching_ignores_order_and_is_never_worse(data, predicted, true):
    def reward(own):
        return rewards.hungarian_reward(own, true, rewards.box_score)

    assert reward(data.draw(st.permutations(predicted))) == pytest.approx(reward(predicted))
    in_order = rewards.in_order_reward(predicted, true, rewards.box_score)
    assert 0 <= in_order <= reward(predicted) + 1e-9 and reward(predicted) <= reward(true) == 1


@given(st.data(), st.integers(1, 900), st.integers(1, 8))
def test_j_and_f_are_their_definitions_at_any_tolerance(data, width, scale):
    masks = data.draw(arrays(bool, (2, 5, 6))).repeat(scale, 1).repeat(scale, 2)
    a, b = np.pad(masks, [(0, 0), (0, 2), (width, 0)])
    ((j,), (f,)), swapped = j_and_f([a], [b]), j_and_f([b], [a])
    assert j == ((a & b).sum() / (a | b).sum() if (a | b).any() else 1)
    assert f == pytest.approx(plain_f(a, b)) and np.allclose(swapped, [[j], [f]])


@given(
    st.from_regex(r"\w+( \w+){0,4}", fullmatch=True), texts, st.sampled_from(["OCR", "free-form"])
)
def test_the_true_text_scores_best(true, other, kind):
    assert 0 <= answers.accuracy(other, true, kind) <= answers.accuracy(true, true, kind) == 1


@given(st.lists(st.tuples(st.floats(0, 99), st.floats(0.01, 99)), min_size=2, max_size=2))
def test_span_iou(spans):
    a, b = (Segment(start, start + length) for start, length in spans)
    assert 0 <= segments.span_iou(a, b) == segments.span_iou(b, a) <= segments.span_iou(a, a) == 1


@given(st.text("=+-@＝' \t\r\n\",;a", max_size=5))
def test_a_table_holds_no_formula_and_reads_back(tmp_path_factory, query):
    write_rows(
        path := tmp_path_factory.getbasetemp() / "rows.csv",
        [{"video": "v", "expression": "0", "query": query}],
    )
    _, cells = csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""))
    assert (
        not cells[2].lstrip().startswith(tuple("=+-@＝")) and read_rows(path)[0]["query"] == query
    )
