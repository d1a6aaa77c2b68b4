"""No reply that ignores the video may earn what a right one does, or GRPO would learn it."""

import random
from statistics import fmean

import pytest

import rcot
from rcot.data.shapes.dataset import read_shapes, write_world
from rcot.recipes import RCOT_SEG
from rcot.recipes.rcot_seg.teachers import TemplateTeacher


def scan(answer, description="there is a thing"):
    return (
        f"<think> a </think> <description> {description} </description> <answer> {answer} </answer>"
    )


def said(answer):
    return f"<think> a </think> <answer> {answer} </answer>"


EVERYWHERE = " ; ".join(
    f"x{x} y{y} x{x + 8} y{y + 8} x{x + 4} y{y + 4}" for x in (0, 8, 16, 24) for y in (0, 8, 16, 24)
)
LAZY = {
    "scan": [*map(scan, [*range(1, 7), "nothing"]), scan(3, ""), ""],
    "verify": [said("A"), said("B"), said("A B"), ""],
    "reselect": [*map(said, range(1, 7)), ""],
    "ground": [said("[]"), said("x0 y0 x32 y32 x16 y16"), said(EVERYWHERE), ""],
}
OWN = {"scan": "keyframe", "verify": "answer", "reselect": "keyframe", "ground": "targets"}


@pytest.fixture(scope="module")
def policy(nano):
    return rcot.load_policy(nano)


@pytest.fixture(scope="module")
def prompts(policy, tmp_path_factory):
    write_world(root := tmp_path_factory.mktemp("lazy"), {"train": 40}, 0, hops=True)
    return RCOT_SEG.prompts(read_shapes(root, "train"), policy, random.Random(0))


def right(task, policy):
    reply, episode = TemplateTeacher().answer(task, random.Random(0)).reply, task.episode()
    return policy.codec.write(reply, episode, policy.canvas(episode, task.turn))


@pytest.mark.parametrize("step", LAZY)
def test_no_constant_reply_comes_near_the_right_ones(step, prompts, policy):
    tasks = [task for task in prompts if task.turn.step == step]
    best = [RCOT_SEG.judge(task, right(task, policy), policy) for task in tasks]
    assert len(tasks) > 20 and fmean(parts[OWN[step]] for parts in best) > 0.9
    for reply in LAZY[step]:
        lazy = [RCOT_SEG.judge(task, reply, policy) for task in tasks]
        assert fmean(parts[OWN[step]] for parts in lazy) < 0.65, reply
        assert all(sum(a.values()) <= sum(b.values()) for a, b in zip(lazy, best, strict=True))


def test_a_wrong_claim_of_presence_costs_as_much_as_one_of_absence(prompts, policy):
    for task in (task for task in prompts if task.turn.step == "scan"):
        claims = [RCOT_SEG.judge(task, scan(n), policy)["keyframe"] for n in range(1, 7)]
        refusal = RCOT_SEG.judge(task, scan("nothing"), policy)["keyframe"]
        assert (max(claims), refusal) == ((1, 0) if task.example.has_target else (0, 1))


def test_a_description_must_be_of_this_video(prompts, policy):
    tasks = [task for task in prompts if task.turn.step == "scan"]

    def earned(describe):
        graded = (RCOT_SEG.judge(task, scan(1, describe(task)), policy) for task in tasks)
        return fmean(parts["description"] for parts in graded)

    assert earned(lambda task: task.example.summary) == pytest.approx(1)
    assert earned(lambda task: "") < 0.3 and earned(lambda task: task.example.query) < 0.5
    for constant in {task.example.summary for task in tasks[:8]}:
        assert earned(lambda task, text=constant: text) < 0.5
