"""Which tracks a plan's first words mean, before any of its steps."""

import re
from collections.abc import Sequence

import numpy as np

from rcot.policy.tracks import events
from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.scene import Array, Judge, Track, degree

# SigLIP's logits: below the first, a track is not what a phrase says. Above the second it is,
# whatever its kind.
UNLIKE, LIKE = -7.5, -2.0
CONTRAST = 0.7  # of the match to the bare kind, taken off because some crops match all words well


def prominence(track: Track) -> float:
    """People mostly ask about what is large, central, long in view and moving."""
    seen = np.sum(track.confidence**4) / track.length
    size = np.quantile(track.body, 0.75) / np.sqrt(np.prod(track.size))
    central = 1 - np.abs(track.centres[:, 0] / track.size[0] - 0.5).mean()
    lively = 1 + events.moves(track).degree / 2
    return float(seen**0.5 * degree(size, 0.13) * central * lively)


def match(plan: Plan, tracks: Sequence[Track], judge: Judge) -> tuple[dict[int, float], str]:
    """The fit of each candidate, by its place among the tracks, and an account of that."""
    phrase = plan.phrase.lower()
    fits = {n: fit for n, track in enumerate(tracks) if (fit := _of_kind(track, plan.kind))}
    said = f"{len(fits)} of {len(tracks)} tracks may be of this kind."
    if not tracks or phrase in ("", "person", "people"):
        return fits, said
    if len(fits) == 1 and (plan.kind == "person" or _named(tracks[min(fits)], phrase) >= 0.5):
        return fits, said  # its looks could change nothing
    if fits:
        own = [tracks[n] for n in fits]
        logits, named = judge.looks(phrase, own), np.array([_named(t, phrase) for t in own])
        said += f" The best match to the words has a logit of {logits.max():.1f}."
        if plan.kind == "person" or named.max() >= 0.5 or logits.max() >= UNLIKE:
            gains = logits - CONTRAST * judge.looks(plan.kind.replace("any", "thing"), own)
            weights = _likeness(gains, own, phrase) * (0.15 + named) / (0.15 + named.max())
            return {n: fits[n] * float(w) for n, w in zip(fits, weights, strict=True)}, said
    # The planner or the detector may have the kind wrong.
    fits = {n: 1.0 for n, logit in enumerate(judge.looks(phrase, tracks)) if logit > LIKE}
    return fits, f"{said} {len(fits) or 'None'} of any kind clearly match the words."


def _of_kind(track: Track, kind: str) -> float:
    """The detector seldom takes a person for anything else, but often a cart for a bench."""
    own, person = track.kinds.get(kind, 0), track.kinds.get("person", 0)
    if kind in ("any", "person"):
        return 1.0 if kind == "any" else own * (own > 0.3)
    return min(own + (1 - person) / 8, 1) * (person < 0.5 or own > 0.1)


def _likeness(gains: Array, tracks: Sequence[Track], phrase: str) -> Array:
    """A bare noun says less than a description, and least among objects of one class."""
    alike = [track.label == tracks[int(gains.argmax())].label != "person" for track in tracks]
    return np.exp((gains - gains.max()) / (1.5 if " " in phrase else np.where(alike, 7, 3)))


def _named(track: Track, phrase: str) -> float:
    """The share of the detector's classes for it that the phrase names."""
    words = re.split(r" (?:with|in|on|of) ", phrase)[0]
    classes = (name for name in track.labels if name != "person")
    return sum(track.labels[c] for c in classes if re.search(rf"\b{re.escape(c)}(e?s)?$", words))
