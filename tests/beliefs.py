"""A policy that says how sure it is, about two squares, and a tracker that fills their boxes."""

from types import SimpleNamespace

import numpy as np

import rcot
from rcot.trace import (
    Belief,
    Box,
    Finding,
    Grounding,
    Proposal,
    RunnerUp,
    Scan,
    Target,
    Trail,
    Verdict,
)
from rcot.video.masks import bounding_box

PLAN = "thing: cup; jumps"
LEFT, RIGHT = Box(10, 20, 40, 50), Box(80, 20, 110, 50)
TIE = "Tracks 5 and 2 jump at nearly the same time."


class Believer:
    """Track 5 is on the left and track 2 on the right. Words in the query set the outcome."""

    def __init__(self):
        self.settings, self.models = {"kind": "tracks"}, {}

    def trails(self, episode):
        frames = range(len(episode.video))
        return {
            2: Trail("cup", dict.fromkeys(frames, RIGHT)),
            5: Trail("cup", dict.fromkeys(frames, LEFT)),
        }

    def findings(self, share):
        shares = {5: share, 2: 0.35}
        return (Finding("jumps", "Both rise.", 1, {5: 0.8}, {2: 0.7}, shares=shares),)

    def scan(self, episode):
        trails, plan = self.trails(episode), episode.plan or PLAN
        return Scan("Two cups.", Proposal(0), False, trails, self.findings(0.4), plan)

    def verify(self, episode, description, frame):
        return Verdict("B", "Tracks 5 and 2 are close.") if frame == 0 else Verdict("A", "Enough.")

    def reselect(self, episode, description, rejected):
        return Proposal(2)

    def ground(self, episode, description, frame):
        if "refuse" in episode.query:
            raise rcot.InputError("that is not English")
        final = {"trails": self.trails(episode), "findings": self.findings(0.55)}
        second = RunnerUp(2, 1, Target(RIGHT, label=episode.query), 0.35)
        if "giraffe" in episode.query:
            return Grounding((), belief=Belief(0.6, runner_up=second, **final))
        if " and " in episode.query:
            targets = (Target(LEFT, label="cup"), Target(RIGHT, label="bowl"))
            return Grounding(targets, belief=Belief(0.5, (TIE,), (5, 2), **final))
        doubts = () if "left" in episode.query else (TIE,)
        belief = Belief(0.55, doubts, (5,), second, **final)
        return Grounding((Target(LEFT, label="cup"),), belief=belief)


def filled(video, cues):
    mask = np.zeros((video.height, video.width), np.uint8)
    for number, cue in cues.items():
        box = bounding_box(cue.view(np.uint8), 1) if isinstance(cue, np.ndarray) else cue.box
        mask[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)] = number
    return mask


def track(video, prompts, encounters=()):
    """Each object stays in the box of its earliest prompt."""
    cues = {}
    for frame in sorted(prompts, reverse=True):
        cues |= prompts[frame]
    masks = rcot.Masks(video)
    for frame in range(len(video)):
        masks[frame] = filled(video, cues)
        masks.confidence[frame] = dict.fromkeys(cues, 0.99)
    return masks


def use_box_tracker(monkeypatch):
    tracker = SimpleNamespace(models={"boxes": None}, quality="exact", device="cpu", runtime="none")
    tracker.track = track
    tracker.segment_frame = lambda video, _, cues: filled(video, dict(enumerate(cues, 1)))
    for module in ("rcot.inference", "rcot.result.correction"):
        monkeypatch.setattr(f"{module}.load_tracker", lambda *_: tracker)
    return tracker
