from itertools import permutations

import numpy as np
import pytest

from rcot import Box, Target, rewards
from rcot.metrics.intervals import bootstrap


def at(x, width=10):
    box = Box(x, 0, x + width, 10)
    return Target(box, box.center)


def reward(predicted, true):
    return rewards.hungarian_reward(predicted, true, rewards.box_score)


def test_a_worked_box_score():
    assert rewards.box_score(at(2), at(0)) == pytest.approx((8 / 12 + 1 + 1) / 3)
    assert rewards.box_score(at(6), at(0)) == pytest.approx(4 / 16 / 3)


def test_any_order_scores_the_same_but_only_with_matching():
    true = [at(0), at(20), at(40)]
    assert {reward(list(order), true) for order in permutations(true)} == {1}
    assert rewards.in_order_reward(true, true, rewards.box_score) == 1
    assert rewards.in_order_reward(true[::-1], true, rewards.box_score) == pytest.approx(1 / 3)


def test_the_matching_is_the_best_one_and_not_the_greedy_one():
    scores = {"ax": 0.9, "ay": 0.8, "bx": 0.7, "by": 0.0}
    assert rewards.hungarian_reward("ab", "xy", lambda p, t: scores[p + t]) == pytest.approx(0.75)


def test_extra_repeated_and_missing_targets_cost():
    assert reward([at(0), at(50)], [at(0)]) == reward([at(0), at(0)], [at(0)]) == 0.5
    assert reward([at(0)], [at(0), at(50)]) == 0.5


@pytest.mark.parametrize("match", [rewards.hungarian_reward, rewards.in_order_reward])
def test_only_a_right_empty_answer_scores(match):
    assert match([], [], rewards.box_score) == 1
    assert match([at(0)], [], rewards.box_score) == match([], [at(0)], rewards.box_score) == 0


def test_mask_iou():
    a, b = np.arange(10) < 6, np.arange(10) >= 4
    assert (rewards.mask_iou(a, b), rewards.mask_iou(a & ~a, b)) == (0.2, 0)


def test_keyframes_and_verdicts():
    assert [rewards.keyframe_reward(3, valid) for valid in ([3, 5], [5], [])] == [1, 0, 1]
    assert [rewards.answer_reward(a, v) for a in "AB" for v in (True, False)] == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<think>a\nb</think>\n<answer>A</answer>", 1),
        ("<think> a </think> <answer> A </answer>", 1),
        ("<answer>A</answer>", 0),
        ("<think> </think><answer>A</answer>", 0),
        ("<answer>A</answer><think>a</think>", 0),
        ("<think>a</think><answer>A</answer> so there", 0),
        ("<think>a</think><answer>A</answer><answer>A</answer>", 0),
    ],
)
def test_format(reply, expected):
    assert rewards.format_reward(reply, ["think", "answer"]) == expected


def test_intervals_resample_videos_and_not_expressions():
    values = np.random.default_rng(0).normal(size=100)
    low, high = bootstrap(values, [str(n) for n in range(100)])
    assert (high - low) / 2 == pytest.approx(1.96 * values.std() / 10, rel=0.05)
    assert bootstrap(np.repeat(values, 4), [str(n // 4) for n in range(400)]) == (low, high)
    assert bootstrap(values, ["the only video"] * 100) == pytest.approx((low, high), abs=0.03)
