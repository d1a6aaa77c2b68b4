"""Evidence that a scan misses, and asking for a frame between two scanned ones."""

import random
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rcot import aks
from rcot.data.shapes import subtle
from rcot.data.shapes.dataset import read_shapes, write_world
from rcot.data.shapes.queries import matching
from rcot.loop import Run, run_loop
from rcot.policy import Chat, Episode
from rcot.policy.base import Turn, on_offer
from rcot.policy.codec import Codec
from rcot.policy.form import Form
from rcot.policy.replies import Canvas, MalformedReply, parse_proposal, parse_scan
from rcot.policy.vlm import VLMPolicy
from rcot.recipes.rcot_seg import RCOT_SEG
from rcot.recipes.rcot_seg.ablations import one_look
from rcot.recipes.rcot_seg.teachers import load_teacher
from rcot.recipes.rcot_seg.traces import teach
from rcot.trace import Proposal, Round, Verdict
from rcot.train.nano.lessons import CANVAS
from rcot.train.nano.model import IDS
from rcot.train.rubric import accuracy_reward
from rcot.train.task import Attempt

SCANNED = (1, 3, 5, 7, 9, 11)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    root = tmp_path_factory.mktemp("subtle")
    write_world(root, {"train": 60}, 0, hops=True, subtle=True)
    return read_shapes(root, "train")


def of_kind(world, kind):
    return [expression for expression in world if expression.kind == kind]


def rejections(*frames):
    return tuple(Round(Proposal(frame), Verdict("B")) for frame in frames)


class Scripted(Chat):
    def __init__(self, *replies):
        self.replies = list(replies)

    def reply(self, message, max_new_tokens):
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]


@pytest.mark.parametrize("kind", subtle.KINDS)
def test_the_cue_shows_the_target_on_the_valid_frames_and_nothing_on_others(world, kind):
    assert len(of_kind(world, kind)) == 60
    for e in of_kind(world, kind):
        for frame in range(12):
            expected = list(e.facts.targets) if frame in e.evidence else []
            assert matching(e.scene, e.facts.cue, frame) == expected


def test_a_check_shows_at_the_keyframe_s_size_and_not_at_the_scan_s(world):
    def change(e, side):
        plain = replace(e.scene, subtle=e.scene.subtle[1:])
        pictures = [Image.fromarray(scene.draw(e.evidence[0])) for scene in (e.scene, plain)]
        checked, unchecked = (np.asarray(p.resize((side, side)), float) for p in pictures)
        return np.abs(checked - unchecked).mean()

    for e in of_kind(world, "shimmers")[:10]:
        assert change(e, 112) > 5 * change(e, 84)


def test_a_flash_falls_between_the_scanned_frames_and_the_light_does_not_give_it_away(world):
    places = set()
    for e in of_kind(world, "flashes"):
        (frame,) = e.evidence
        assert frame in on_offer(SCANNED) and frame not in SCANNED and frame in e.scene.lit
        places.add(frame - e.scene.lit[0])
    assert places == {0, 1, 2, 3}


def test_no_absent_query_asks_for_the_colour_of_a_flash(world):
    for e in of_kind(world, "absent"):
        assert e.query != f"the one that turns {e.scene.subtle[1].colour}"


@pytest.mark.parametrize("answer", ["2 to 3", "frames 2 to 3.", "**Frame 2 to frame 3**"])
def test_two_neighbours_name_the_frame_halfway(answer):
    reply = f"<description>a dog</description><answer>{answer}</answer>"
    assert parse_scan(reply, (0, 10, 20)).proposal.frame == 15


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("1 to 3", "there is no frame 1 to 3"),
        ("3 to 4", "there is no frame 3 to 4"),  # 20 and 21 have none between them
        ("1 to 2", "frame 1 to 2 was already rejected"),
    ],
)
def test_other_pairs_are_refused(answer, fault):
    frames = (0, 10, 20, 21)
    with pytest.raises(MalformedReply, match=fault):
        parse_proposal(f"<answer>{answer}</answer>", frames, on_offer(frames, rejections(5)))


def test_only_the_newest_wording_offers_a_frame_between(world):
    episode = Episode(world[0].open(), "the dog", SCANNED)
    turn = Turn("reselect", rejected=rejections(2))
    canvas = Canvas(1000, 1000, 224, 224)
    question = Codec().prompt(episode, turn, canvas)[-1]
    assert "- Frame 1 to 2:" in question and "as in 2 to 3, for the frame halfway" in question
    assert "halfway" not in Codec(wording=3).prompt(episode, turn, canvas)[-1]
    choices = Form.of(episode, turn, canvas, True, 100).answer["enum"]
    assert "2 to 3" in choices and "1 to 2" not in choices


def test_the_loop_judges_and_grounds_a_frame_that_was_not_scanned(world):
    chat = Scripted(
        "<description>a flash</description><answer>2 to 3</answer>",
        "<answer>B</answer>",
        "<answer>3 to 4</answer>",
        "<answer>A</answer>",
        "<answer>[[100, 100, 300, 300]]</answer>",
    )
    run = Run(VLMPolicy(chat), Episode(world[0].open(), "the flash", SCANNED))
    trace, _ = run_loop(aks.locate, run, {})
    assert [round_.frame for round_ in trace.rounds] == [4, 6]
    assert trace.keyframe == 6 and trace.calls[-1].frames == (6,)
    assert "the flash" in trace._repr_html_()


def test_the_teacher_s_replies_are_right_and_in_the_nano_model_s_words(world):
    codec = Codec(language="nano")
    for e in of_kind(world, "flashes")[:10] + of_kind(world, "shimmers")[:10]:
        episode = Episode(e.open(), e.query, SCANNED)
        samples = teach(e, SCANNED, load_teacher("templates"), [], random.Random(e.video))
        assert {sample.turn.step for sample in samples} == {"scan", "verify", "reselect", "ground"}
        for sample in samples:
            text = codec.write(sample.reply, episode, CANVAS)
            question = codec.prompt(episode, sample.turn, CANVAS)[-1]
            assert set(f"{question} {text}".split()) <= IDS.keys()
            answer = codec.parse(text, episode, sample.turn, CANVAS)
            assert accuracy_reward(Attempt(e, text, answer, (), sample.turn, SCANNED)) > 0.6


def test_a_miss_is_followed_by_a_reselection_or_with_one_look_by_a_guess(world):
    flashes = of_kind(world, "flashes")[:10]
    scan = "<description>a flash</description><answer>1</answer>"
    policy = VLMPolicy(Scripted(*[scan, "<answer>4</answer>"] * 10, scan), codec=Codec(frames=6))

    tasks = RCOT_SEG.prompts(flashes, policy, random.Random(0))
    reselections = [task.turn for task in tasks if task.turn.step == "reselect"]
    assert [[r.frame for r in turn.rejected] for turn in reselections] == [
        [1],
        [1],
        [1, 7],
        [1, 7],
    ] * 10

    assert sum(task.turn.step == "ground" and task.turn.frame == 1 for task in tasks) == 10

    tasks = one_look(RCOT_SEG).prompts(flashes, policy, random.Random(0))
    assert {task.turn.step for task in tasks} == {"scan", "ground"}
    assert sum(task.turn.frame == 1 for task in tasks) == 10
