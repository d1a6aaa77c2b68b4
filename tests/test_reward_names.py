"""A name in a recipe that matches nothing stops the training before it starts."""

from functools import partial
from types import SimpleNamespace

import pytest

import rcot
from rcot import Recipe, Reward, Task
from rcot.policy.base import Ask, Turn
from rcot.recipes import GRPO, RCOT_SEG
from rcot.recipes.rcot_seg import from_settings
from rcot.recipes.rcot_seg.ablations import only_steps
from rcot.runtime.config import Semantic, Weights
from rcot.train import fitting


def one(attempt):
    return 1.0


def task(step):
    return Task(None, 2, Ask() if step == "answer" else Turn(step))


@pytest.mark.parametrize("steps", [["zoom"], "zoom", ["ground", "Scan"], [None]])
def test_an_unknown_step(steps, smoke):
    for call in (
        lambda: RCOT_SEG.with_reward(one, steps=steps),
        lambda: Reward(one, steps=steps),
        lambda: only_steps(steps, smoke.sft, [task("ground")]),
    ):
        with pytest.raises(rcot.InputError, match=r"unknown step .*; choose from scan, verify"):
            call()


def test_one_step_needs_no_list():
    assert RCOT_SEG.with_reward(one, steps="ground").rewards["one"].steps == ("ground",)
    assert Recipe("mine", sections="plan").sections == ("plan",)


@pytest.mark.parametrize(
    ("recipe", "step"),
    [
        (RCOT_SEG.with_reward(one, steps=["presence"]), "ground"),
        (RCOT_SEG.with_reward(one, steps=["verify"]), "ground"),
        (GRPO.with_reward(one, steps=["ground"]), "answer"),
        (GRPO.but(rewards={**GRPO.rewards, "one": Reward(one, steps=["scan"])}), "answer"),
    ],
)
def test_a_reward_that_no_prompt_would_get(recipe, step):
    with pytest.raises(rcot.InputError, match=f"reward one is for .* prompts are for {step}"):
        recipe.rubric().check([task(step)])


def test_the_folder_is_left_free_for_the_mended_recipe(nano, train, smoke, tmp_path):
    tasks = [Task(train[0], 2, Turn("scan"))]
    with pytest.raises(rcot.InputError, match="the reward one is for verify"):
        RCOT_SEG.with_reward(one, steps=["verify"]).grpo(
            nano, tasks, tmp_path, smoke.grpo, smoke.view
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("step", ["scan", "verify", "reselect", "ground"])
def test_an_ablation_may_leave_out_any_step_of_rcot_seg(step, smoke):
    rubric = from_settings(smoke.grpo.but(semantic=Semantic())).rubric()
    assert len(rubric.functions([task(step)], str)) == 6


def test_a_reward_is_not_lost_to_a_namesake_by_accident():
    first = GRPO.with_reward(lambda attempt: 1)
    for nameless in (lambda attempt: 2, partial(one)):
        with pytest.raises(rcot.InputError, match="give with_reward a name"):
            first.with_reward(nameless)
    with pytest.raises(rcot.InputError, match="two rewards named semantic"):
        GRPO.but(semantic=Semantic()).with_reward(one, name="semantic")


def test_a_reward_that_is_added_keeps_its_weight_and_steps():
    added = GRPO.with_reward(Reward(one, 0.5, ["answer"]), 3).rewards["one"]
    assert added == Reward(one, 1.5, ("answer",))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: GRPO.with_reward("accuracy"), "a function of an Attempt"),
        (lambda: GRPO.with_reward(one, ["ground"]), "weight is a finite number"),
        (lambda: GRPO.with_reward(one, float("nan")), "weight is a finite number"),
        (lambda: Recipe("mine", rewards={"one": 1.0}), "a function of an Attempt"),
        (lambda: GRPO.but(reward={}), "unknown part of a recipe 'reward'"),
        (lambda: GRPO.but(sections=("<think>",)), "cannot be a section"),
        (lambda: GRPO.but(sections=("think", "answer")), "cannot be a section"),
    ],
)
def test_a_part_of_the_wrong_kind(make, cause):
    with pytest.raises(rcot.InputError, match=cause):
        make()


def test_a_section_that_no_reply_will_have(smoke):
    planning = RCOT_SEG.but(sections=("plan", "think"))
    with pytest.raises(rcot.InputError, match="no step of this recipe has a <plan>"):
        planning.trainer([(task("ground"), None)], smoke.sft, smoke.view, sft=True)

    unreasoned = [Task(None, 2, Ask(sections=()))]
    for part in ({"semantic": Semantic()}, {"weights": Weights()}):
        with pytest.raises(rcot.InputError, match=r"needs? a think"):
            GRPO.but(sections=(), **part).trainer(unreasoned, smoke.grpo, smoke.view)


def test_a_dataset_that_the_mix_leaves_out(smoke):
    pool = [Task(SimpleNamespace(dataset=name), 2, Ask()) for name in "abc"]
    with pytest.raises(rcot.InputError, match="c has samples to train on, but no weight"):
        fitting.shuffled(pool, smoke.sft, 0, {"a": 1, "b": 1})
