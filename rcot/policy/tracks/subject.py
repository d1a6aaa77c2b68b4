"""Which tracks a plan's first words mean, before any of its steps."""

import re
from collections.abc import Sequence

import numpy as np

from rcot.policy.tracks import events
from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.scene import Array, Judge, Track, degree

UNLIKE = -7.5  # below this logit of SigLIP's, a track is not what a phrase says
LIKE = -2.0  # above this it is, whatever its kind
# Some crops match all words well, so this share of the match to the bare kind is taken off.
CONTRAST = 0.7


def prominence(track: Track) -> float:
    """People mostly ask about what is large, central, long in view and moving."""
    seen = np.sum(track.confidence**4) / track.length
    size = np.quantile(track.body, 0.75) / np.sqrt(np.prod(track.size))
    central = 1 - np.abs(track.centres[:, 0] / track.size[0] - 0.5).mean()
    lively = 1 + events.moves(track).degree / 2
    return float(seen**0.5 * degree(size, 0.13) * central * lively)


def match(plan: Plan, tracks: Sequence[Track], judge: Judge) -> tuple[dict[int, float], str]:
    """The fit of each candidate, by its index among the tracks, and an account for the trace."""
    phrase = plan.phrase.lower()
    fits = {}
    for index, track in enumerate(tracks):
        fit = _of_kind(track, plan.kind)
        if fit:
            fits[index] = fit
    account = f"{len(fits)} of {len(tracks)} tracks may be of this kind."
    if not tracks or phrase in ("", "person", "people"):
        return fits, account

    if fits:
        candidates = [tracks[index] for index in fits]
        named = np.array([_named(track, phrase) for track in candidates])
        class_fits_phrase = plan.kind == "person" or named.max() >= 0.5
        if class_fits_phrase and len(candidates) == 1:
            return fits, account  # its appearance could change nothing

        logits = judge.looks(phrase, candidates)
        account += f" The best match to the words has a logit of {logits.max():.1f}."
        if class_fits_phrase or logits.max() >= UNLIKE:
            bare_kind = "thing" if plan.kind == "any" else plan.kind
            gains = logits - CONTRAST * judge.looks(bare_kind, candidates)
            weights = _likeness(gains, candidates, phrase) * (0.15 + named) / (0.15 + named.max())
            for index, weight in zip(list(fits), weights, strict=True):
                fits[index] *= float(weight)
            return fits, account

    # The planner or the detector may have the kind wrong.
    logits = judge.looks(phrase, tracks)
    fits = {index: 1.0 for index, logit in enumerate(logits) if logit > LIKE}
    how_many = str(len(fits)) if fits else "None"
    return fits, f"{account} {how_many} of any kind clearly match the words."


def _of_kind(track: Track, kind: str) -> float:
    """From 0 to 1: how well the track's classes fit the kind.

    The detector seldom takes a person for anything else, but often a cart for a bench.
    """
    if kind == "any":
        return 1.0
    person_share = track.kinds.get("person", 0)
    if kind == "person":
        return person_share if person_share > 0.3 else 0.0
    kind_share = track.kinds.get(kind, 0)
    if person_share >= 0.5 and kind_share <= 0.1:
        return 0.0
    return min(kind_share + (1 - person_share) / 8, 1)


def _likeness(gains: Array, tracks: Sequence[Track], phrase: str) -> Array:
    """Each track's match to the phrase, where the best is 1.

    A bare noun says less than a description, and least among objects of one class. A higher
    temperature makes the differences smaller.
    """
    below_best = gains - gains.max()
    is_description = " " in phrase
    if is_description:
        return np.exp(below_best / 1.5)
    best_label = tracks[int(gains.argmax())].label
    same_class = [track.label == best_label and best_label != "person" for track in tracks]
    temperatures = np.where(same_class, 7, 3)
    return np.exp(below_best / temperatures)


def _named(track: Track, phrase: str) -> float:
    """The total share of those of the track's classes that the phrase names."""
    noun_phrase = re.split(r" (?:with|in|on|of) ", phrase)[0]
    shares = []
    for name, share in track.labels.items():
        ends_with_name = re.search(rf"\b{re.escape(name)}(e?s)?$", noun_phrase)  # or its plural
        if ends_with_name and name != "person":
            shares.append(share)
    return sum(shares)
