"""A step's numbers, put into words for the trace."""

import numpy as np

from rcot.policy.tracks import views
from rcot.policy.tracks.scene import Array, Scene
from rcot.policy.tracks.steps import Fit
from rcot.trace import Box, Finding, Trail

LISTED = 0.01  # a track is listed if its probability was at least this, before or after the step
LEADING = 0.2  # and it leads if it has this share of the best track's probability
TRAIL = 40  # the most boxes of a track that a trace keeps


def finding(step: str, scene: Scene, fit: Fit, before: Array, after: Array) -> Finding:
    """`before` and `after` are each track's probability of being the target."""
    best_first = np.argsort(-after).tolist()
    leading: dict[int, float] = {}
    behind: dict[int, float] = {}
    shares = {}
    for index in best_first:
        if index not in best_first[:2] and max(before[index], after[index]) < LISTED:
            continue
        group = leading if after[index] >= LEADING * after.max() else behind
        group[index + 1] = round(float(fit.probabilities[index]), 2)
        shares[index + 1] = round(float(after[index]), 2)

    sentences = []
    for index in best_first[:2]:
        sentence = f"Track {index + 1} fits with {fit.probabilities[index]:.2f}"
        if fit.times is not None:
            sentence += f" (frame {scene.frame(fit.times[index])})"
        sentences.append(f"{sentence}, and now has a probability of {after[index]:.2f}.")

    leader = best_first[0]
    if fit.times is None:
        frame = views.best_views(scene.tracks[leader], scene, 1)[0].frame
    else:
        frame = scene.frame(fit.times[leader])
    return Finding(step, " ".join(sentences), frame, leading, behind, shares=shares)


def trails(scene: Scene, findings: list[Finding], frames: list[int]) -> dict[int, Trail]:
    """The tracks that the findings list, with evenly spaced boxes, and one on each frame that the
    findings show or that is among `frames`."""
    numbers = sorted({number for each in findings for number in each.shares})
    shown = {round(scene.time(frame)) for frame in frames + [each.frame for each in findings]}
    listed = {}
    for number in numbers:
        track = scene.tracks[number - 1]
        evenly_spaced = np.linspace(track.first, track.last, min(len(track), TRAIL))
        boxes = {}
        for time in sorted(shown | set(evenly_spaced.round().astype(int).tolist())):
            box = track.box(time)
            if box:
                boxes[scene.frames[time]] = Box(*map(round, box))
        listed[number] = Trail(track.label, boxes)
    return listed
