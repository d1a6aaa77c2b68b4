import numpy as np
import pytest
from clips import save_frames
from PIL import Image, ImageOps
from skimage import data

import rcot
from rcot import aks
from rcot.policy import Episode
from rcot.policy.proposals import Detection
from rcot.policy.ranking import score_parts
from rcot.policy.tracks.plan import Plan
from rcot.policy.wording import Wording


@pytest.mark.parametrize(
    ("query", "plan", "subject", "flags"),
    [
        ("A man in red riding", "person: man in red; does riding", "a man", "person"),
        ("the parked cars", "vehicle: cars; still; all", "the parked cars", "plural still"),
        ("the bus that is not moving", "vehicle: bus; not moves", "the bus", "still"),
        ("two goats on the left", "animal: goats; leftmost; two", "two goats", "plural left"),
        ("what purrs", "any; known", "what purrs", "indirect"),
    ],
)
def test_wording(query, plan, subject, flags):
    wording = Wording.of(query, Plan.parse(plan))
    found = [name for name in ("person", "indirect", "plural") if getattr(wording, f"is_{name}")]
    assert (wording.subject, [*found, *wording.cues]) == (subject, flags.split())


@pytest.mark.parametrize(
    ("steps", "winner"), [("", 1), ("; leftmost", 0), ("; moves", 2), ("; smallest", 0)]
)
def test_cues_choose_among_look_alikes(steps, winner):
    wording = Wording.of("a cow", Plan.parse(f"animal: cow{steps}"))
    cows = [((5, 40, 15, 50), 0), ((35, 30, 65, 60), 0), ((70, 35, 90, 55), 0.6)]
    look = np.ones(1, np.float32)
    detections = [Detection(0, rcot.Box(*b), 1.0, {"cow": 1.0}, look, m) for b, m in cows]
    parts = score_parts(detections, (100, 100), wording, np.zeros((3, 2)), np.ones(3))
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
    best = max(candidates, key=lambda candidate: candidate.score)
    assert best.label == "cat" and best.frame == result.trace.keyframe >= 20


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
