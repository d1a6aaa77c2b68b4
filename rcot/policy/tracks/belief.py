"""How sure a search is of its answer, and what it doubts."""

import numpy as np
from scipy.special import expit, logsumexp

from rcot.policy.tracks.execute import Search
from rcot.policy.tracks.weights import weighted

WIDEST = 7.0  # a lead of more than this, in log-odds, says no more
AT_A_GLANCE = 0.9  # the confidence at which one look is enough
LITTLE_DOUBT = 0.9  # a probability above this is not given as the reason for a doubt
SURELY_ABSENT = 0.3  # a presence under this share of the threshold needs no further look


class Answer:
    """What a search comes to. The targets of a list are right only if each item's are.

    Attributes:
        confidence: The probability that the targets are right or, with none, that it is absent.
        doubts: What was guessed or tied, in sentences. A plain `found` has none.
    """

    def __init__(self, search: Search) -> None:
        self.search = search
        self.items = [search, *search.listed]
        self.weakest = min(self.items, key=_confidence)
        self.doubts = [
            f"“{finding.step}” was not judged: {finding.text.removeprefix('Not judged: ')}"
            for finding in search.findings
            if not finding.judged
        ]
        if not search.chosen:
            self.confidence = float(np.prod([1 - item.presence for item in self.items]))
            return
        self.confidence = float(np.prod([_confidence(item) for item in self.items]))
        if self.confidence < search.weights.sure_above:
            self.doubts.append(_why_unsure(self.weakest))

    def is_settled(self, looks_again: int) -> bool:
        """Whether a further look is unlikely to change it. A first look has to be surer."""
        if not looks_again:
            is_sure = not self.doubts and self.confidence >= AT_A_GLANCE
            return bool(self.search.chosen) and is_sure and not any(map(_is_unnamed, self.items))
        if self.search.chosen:
            return not self.doubts
        limit = SURELY_ABSENT * self.search.weights.absent_below
        return all(item.presence < limit for item in self.items)

    @property
    def stated_confidence(self) -> float:
        """As a trace keeps it."""
        return round(self.confidence, 3)

    @property
    def reason(self) -> str:
        if not self.search.chosen:
            return " ".join(map(_why_absent, self.items))
        numbers = ", ".join(str(index + 1) for index in self.search.chosen)
        subject = (
            f"Tracks {numbers} fit" if len(self.search.chosen) > 1 else f"Track {numbers} fits"
        )
        verdict = f"{subject} best, with a confidence of {self.stated_confidence:.2f}."
        return " ".join([verdict, *self.doubts])


def confidence_cues(search: Search) -> dict[str, float]:
    """What says whether the best tracks are the right ones."""
    weakest = search.best[-1]
    track = search.scene.tracks[weakest]
    size = np.quantile(track.body, 0.75) / np.prod(track.size) ** 0.5
    measured_steps = {"event", "faint event", "relation", "order", "order in line"} & set(
        search.cues
    )
    return {
        "1": 1.0,
        "lead": _lead(search),
        "presence": float(np.log(search.presence + 1e-3)),
        "size": float(np.log(size / (size + 0.1))),
        "several": float(search.count != 1),
        "too few": float(len(search.best) < (search.count or 2)),
        "has events": float(bool(measured_steps)),
        "has words": float(bool(search.wording.steps)),
    }


def _is_unnamed(search: Search) -> bool:
    """Whether it asks for a thing that the detector did not name. A crop of whatever lies beside
    such a thing matches its words too."""
    is_a_thing = search.plan.kind in ("thing", "any") and search.wording.is_named
    return is_a_thing and search.cues["class"][search.best[0]] < 0.5


def _confidence(search: Search) -> float:
    if not search.best:
        return 0.0
    odds = weighted(search.weights.confidence, confidence_cues(search))
    return min(float(expit(odds)), search.presence)


def _lead(search: Search) -> float:
    """The log-odds of the weakest target against all the rivals together."""
    rivals = search.rivals()
    if not rivals:
        return WIDEST
    lead = search.scores[search.best[-1]] - logsumexp(search.scores[rivals])
    return float(min(lead, WIDEST))


def _why_unsure(search: Search) -> str:
    """The greater of two doubts: that it is another track, or that it is not there at all."""
    if not search.best or search.presence < min(expit(_lead(search)), LITTLE_DOUBT):
        return _why_absent(search)
    weakest = search.best[-1]
    if expit(_lead(search)) > LITTLE_DOUBT:
        return f"Track {weakest + 1} leads clearly, but answers like this one are often wrong."
    rival = search.rivals()[0]
    return (
        f"Tracks {weakest + 1} and {rival + 1} are close, with probabilities of "
        f"{search.shares[weakest]:.2f} and {search.shares[rival]:.2f}."
    )


def _why_absent(search: Search) -> str:
    if not search.best:
        return "No object was detected."
    weakest = min(search.checks, key=search.passes)
    return (
        f"The best candidate, track {search.best[0] + 1}, fits “{weakest.text}” with a "
        f"probability of {search.passes(weakest):.2f}."
    )
