"""The sample of groups that GRPO keeps, and its viewer."""

import json

import pytest

import rcot
from rcot.policy.base import Turn
from rcot.recipes import RCOT_SEG
from rcot.rewards import advantages
from rcot.runtime.io import write_lines
from rcot.trace import Call, Grounding
from rcot.train import saved_rollouts
from rcot.train.episodes import FinishedEpisode
from rcot.train.saved_rollouts import FILE, read_rollouts
from rcot.widgets.rollouts import BOX, MASK, RolloutViewer


@pytest.fixture
def expression(train):
    return next(e for e in train if e.kind == "grows")


@pytest.fixture
def folder(expression, tmp_path):
    """Two steps, each with a failed episode and one that has the true boxes and masks."""
    video = expression.open()
    frame = expression.evidence[0]
    masks = rcot.Masks(video)
    masks[frame] = expression.mask(frame)
    about = {"query": expression.query, "video": video.info}
    bad = Call("scan", (), "", "<script>alert(1)</script> $\\x$ \ud800", 0.1, "it is <odd>")
    failed = rcot.Trace(outcome="failed", calls=(bad,), **about)
    grounding = Grounding(expression.targets(frame))
    found = rcot.Trace(outcome="found", keyframe=frame, grounding=grounding, **about)
    episodes = [
        FinishedEpisode(expression, failed, video),
        FinishedEpisode(expression, found, video, made_masks=masks),
    ]
    groups = []
    for step in (1, 5):
        earned = [{"failure": -1.0}, {"JF": step / 10}]
        groups.append(saved_rollouts.of_episodes(episodes, earned, step, [-0.7, 0.7]))
    write_lines(tmp_path / FILE, groups)
    return tmp_path


def test_a_saved_episode_has_its_boxes_and_its_mask_s_outline(folder, expression):
    _, found = read_rollouts(folder)[0].rollouts
    (target,) = expression.targets(found.frame)
    assert found.targets == (target,)
    xs, ys = zip(*found.outlines[0], strict=True)
    assert [min(xs), min(ys), max(xs), max(ys)] == pytest.approx(list(target.box), abs=2)


def test_the_viewer_shows_each_step_with_replies_as_text(folder, train):
    viewer = RolloutViewer(folder, train)
    page = viewer.children[1]
    assert "Step 5" in page.value and "reward 0.50 (JF 0.50)" in page.value
    assert page.value.index("advantage +0.70") < page.value.index("advantage -0.70")
    assert "<script>" not in page.value and "(not used: it is &lt;odd&gt;)" in page.value
    assert page.value.count("<img") == 1
    picture = viewer._rows()[0][1]
    assert all((picture == colour).all(axis=2).any() for colour in (BOX, MASK))

    viewer.slider.value = 1
    assert "reward 0.10 (JF 0.10)" in page.value
    assert viewer._repr_mimebundle_()["image/png"].startswith(b"\x89PNG")
    assert "<img" not in RolloutViewer(folder).children[1].value


def test_a_file_that_cannot_be_read_is_named(folder, tmp_path):
    with pytest.raises(rcot.InputError, match=r"elsewhere/rollouts\.jsonl"):
        RolloutViewer(tmp_path / "elsewhere")
    line = json.loads((folder / FILE).read_text().splitlines()[0])
    (folder / FILE).write_text(json.dumps(line | {"format": 2}))
    with pytest.raises(rcot.InputError, match=r"rollouts\.jsonl, line 1: format"):
        RolloutViewer(folder)


def test_grpo_on_single_steps_saves_its_groups_too(nano, expression, smoke, tmp_path):
    frame = expression.evidence[0]
    task = rcot.Task(expression, 4, Turn("ground", expression.summary, frame))
    settings = smoke.grpo.but(steps=2, batch_size=2, lora_rank=0, kl=0, checks=0)
    RCOT_SEG.grpo(nano, [task], tmp_path, settings, smoke.view.but(keyframe_side=112))
    groups = read_rollouts(tmp_path)
    assert [(group.step, len(group.rollouts)) for group in groups] == [(1, 4), (2, 4)]
    for group in groups:
        expected = advantages([rollout.reward for rollout in group.rollouts])
        assert [r.advantage for r in group.rollouts] == pytest.approx(expected, abs=1e-2)
    assert any(rollout.advantage for group in groups for rollout in group.rollouts)
    assert any(rollout.targets and rollout.frame == frame for rollout in groups[0].rollouts)
