import numpy as np
import pytest
from clips import save_frames
from PIL import Image, ImageOps
from skimage import data

import rcot
from rcot import aks
from rcot.policy import Episode
from rcot.policy.proposals import Detection
from rcot.policy.query_rules import read_wording
from rcot.policy.ranking import score_parts


@pytest.mark.parametrize(
    ("query", "subject", "flags"),
    [
        ("a man on a horse", "a man", ""),
        ("A horse ridden by a woman.", "a horse", ""),
        ("a red racing car turning", "a red racing car", "moving"),
        ("find the dog's owner", "the owner", ""),
        ("the parked cars", "the parked cars", "plural still"),
        ("two people on the left", "two people", "plural left"),
        ("the four legged animal", "the four legged animal", ""),
        ("the three sheep", "the three sheep", "plural"),
        ("the bus that is not moving", "the bus", "still"),
        ("the girl walking to the right", "the girl", "moving"),
        ("the cup in his left hand", "the cup", ""),
        ("the man in front of the van", "the man", ""),
        ("the goat nearest the camera", "the goat", "near"),
        ("the one who serves", None, "person"),
        ("Who bends down?", None, "person"),
        ("what holds the flowers", None, "indirect"),
        ("the object the dog is chasing", None, "indirect"),
        ("?!", None, "indirect"),
        ("那只猫", "那只猫", ""),
    ],
)
def test_wording(query, subject, flags):
    wording = read_wording(query)
    found = [name for name in ("person", "indirect", "plural") if getattr(wording, f"is_{name}")]
    assert (wording.subject, [*found, *wording.cues]) == (subject or query, flags.split())


@pytest.mark.parametrize(
    ("query", "winner"),
    [("a cow", 1), ("the cow on the left", 0), ("the moving cow", 2), ("the smallest cow", 0)],
)
def test_cues_choose_among_look_alikes(query, winner):
    cows = [((5, 40, 15, 50), 0), ((35, 30, 65, 60), 0), ((70, 35, 90, 55), 0.6)]
    look = np.ones(1, np.float32)
    detections = [Detection(0, rcot.Box(*b), 1.0, {"cow": 1.0}, look, m) for b, m in cows]
    parts = score_parts(detections, (100, 100), read_wording(query), np.zeros((3, 2)), np.ones(3))
    assert sum(parts.values()).argmax() == winner


def hang(photo, *lefts):
    """A wall with the photograph at each of the positions."""
    wall = Image.new("RGB", (480, 288), "#c8c8c8")
    for left in lefts:
        wall.paste(ImageOps.contain(Image.fromarray(photo), (220, 220)), (left, 50))
    return np.asarray(wall)


def reason(video, query):
    policy, episode = rcot.load_policy("detector"), Episode(video, query, video.sample(12))
    scan = policy.scan(episode)
    rounds = list(aks.select_keyframe(policy, episode, scan, 3))
    return rounds, policy.ground(episode, scan.description, aks.final_keyframe(scan, rounds))


@pytest.mark.weights
def test_a_target_in_the_last_sixth_only(tmp_path):
    frames = [hang(data.astronaut(), 40 + 10 * i) for i in range(20)]
    frames += [hang(data.cat(), 100 + 10 * i) for i in range(4)]
    result = rcot.segment(save_frames(tmp_path / "frames", frames), "the cat", policy="detector")
    assert (result.trace.outcome, result.trace.visible) == ("found", ((20, 23),))
    candidates = result.trace.scan.proposal.candidates
    assert {candidate.frame for candidate in candidates} == set(result.trace.frames)
    assert all(c.score == pytest.approx(sum(c.parts.values())) for c in candidates)


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    frames = [hang(data.coffee(), 130), hang(data.cat(), 10, 250), hang(data.astronaut(), 130)]
    return rcot.Video(save_frames(tmp_path_factory.mktemp("gallery") / "frames", frames))


@pytest.mark.weights
@pytest.mark.parametrize(
    ("query", "labels"), [("the cats", ["cat", "cat"]), ("what you would drink from", ["cup"])]
)
def test_plural_and_indirect_queries(gallery, query, labels):
    assert [target.label for target in reason(gallery, query)[1].targets] == labels


@pytest.mark.weights
def test_an_absent_target_is_rejected_on_each_frame(gallery):
    rounds, grounding = reason(gallery, "a giraffe")
    assert sorted((r.frame, r.verdict.answer) for r in rounds) == [(0, "B"), (1, "B"), (2, "B")]
    assert grounding.targets == ()
