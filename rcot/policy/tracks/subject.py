"""The cues of a first look: what each track is, how it looks, and how much it stands out."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy.special import log_expit

from rcot.policy.tracks import steps
from rcot.policy.tracks.plan import Step
from rcot.policy.tracks.scene import Array, Scene, Track
from rcot.policy.tracks.weights import Cues
from rcot.policy.tracks.wording import Wording

UNSEEN = -15.0  # the logit of a track that is not worth a crop
PROMINENT = 4  # so many tracks get a crop whatever their kind, as the detector may have it wrong


class Judge(Protocol):
    """Who answers what boxes cannot tell."""

    def looks(self, text: str, tracks: Sequence[Track]) -> Array:
        """How well each track fits the text, as SigLIP's logit."""

    def means(self, query: str, tracks: Sequence[Track]) -> Array:
        """For each track, the probability that the query hints at its class."""

    def closer(self, wording: Wording, tracks: Sequence[Track]) -> Cues:
        """What further looks have found of these words. It is empty before the first."""


def prominence(scene: Scene, motion: Path) -> Cues:
    """People mostly ask about what is large, central, long in view and moving."""
    tracks = scene.tracks
    sizes = np.array(
        [np.quantile(track.body, 0.75) / np.prod(track.size) ** 0.5 for track in tracks]
    )
    return {
        "size": np.log(sizes / (sizes + 0.25)),
        "time in view": time_in_view(scene),
        "detector's confidence": np.log([t.confidence[t.confidence > 0].mean() for t in tracks]),
        "centrality": np.array([-np.abs(t.centres[:, 0] / t.size[0] - 0.5).mean() for t in tracks]),
        "movement": steps.event(Step("moves"), scene, np.ones(len(tracks)), motion).probabilities,
    }


def time_in_view(scene: Scene) -> Array:
    """The log of the share of the looks on which each track was detected."""
    return np.log([np.count_nonzero(track.confidence) / track.length for track in scene.tracks])


def identity(kind: str, wording: Wording, scene: Scene, judge: Judge) -> Cues:
    """Whether each track is what the subject names, and looks as it says."""
    cues = {
        "kind": np.log([_of_kind(track, kind) for track in scene.tracks]),
        "class": np.array([_named(track, wording.noun) for track in scene.tracks]),
    }
    if kind == "person":  # the detector is surer of these, and SigLIP less so
        cues["a person"] = np.ones(len(scene.tracks))
    if wording.phrase == wording.kind:
        return cues

    # Some crops match all words well, so a match is also compared with that to fewer words.
    noun = match(wording.noun, kind, scene, judge)
    cues["noun of a person" if kind == "person" else "noun"] = enough(noun)
    cues["noun over kind"] = noun - match(wording.kind, kind, scene, judge)
    if wording.phrase != wording.noun:
        phrase = match(wording.phrase, kind, scene, judge)
        cues["described"] = np.ones(len(scene.tracks))
        cues["phrase"] = enough(phrase)
        cues["phrase over noun"] = phrase - noun
    return cues


def worded(step: Step, kind: str, wording: Wording, scene: Scene, judge: Judge) -> Cues:
    """How much the words of `does` or `looks` improve each track's match."""
    with_words = match(f"{wording.noun} {step.phrase}", kind, scene, judge)
    gain = with_words - match(wording.noun, kind, scene, judge)
    if step.negated:
        return {"denied words": -gain}
    return {"worded": np.ones(len(gain)), "words": enough(with_words), "words over noun": gain}


def known(query: str, kind: str, scene: Scene, judge: Judge) -> Cues:
    """For a query that hints at a class without naming it."""
    meant = judge.means(query, scene.tracks)
    logits = match(query, kind, scene, judge)
    return {
        "hinted": np.ones(len(scene.tracks)),
        "hinted class": np.log(meant / meant.max()),
        "hinted words": logits - logits.max(),
    }


def match(text: str, kind: str, scene: Scene, judge: Judge) -> Array:
    """SigLIP's logit for each track. A minor person is never compared with a dog."""
    compared = []
    for index, track in enumerate(scene.tracks):
        if index < PROMINENT or _of_kind(track, kind) > 0.05:
            compared.append(index)
    logits = np.full(len(scene.tracks), UNSEEN)
    logits[compared] = judge.looks(text, [scene.tracks[index] for index in compared])
    return logits


def enough(logits: Array) -> Array:
    """Near 0 for every good match, so that look-alikes tie. It falls for a poor one."""
    return log_expit((logits + 6) / 2)


def _of_kind(track: Track, kind: str) -> float:
    """How well the track's classes fit the kind, up to 1.

    The detector seldom takes a person for anything else, but often a cart for a bench.
    """
    if kind == "any":
        return 1.0
    share = track.kinds.get(kind, 0)
    if kind != "person":
        share += (1 - track.kinds.get("person", 0)) / 8
    return min(share + 0.01, 1)


def _named(track: Track, noun: str) -> float:
    """The total share of those of the track's classes that the noun names."""
    shares = []
    for name, share in track.labels.items():
        ends_with_name = re.search(rf"\b{re.escape(name)}(e?s)?$", noun)  # or its plural
        if ends_with_name and name != "person":
            shares.append(share)
    return sum(shares)
