"""Run a plan on a scene. Each step scales the tracks' scores, and says what it found.

The thresholds are rcot's own, set on the validation videos named in docs/results.md.
"""

import re

import numpy as np

from rcot.policy.tracks import events, relations
from rcot.policy.tracks.events import Event
from rcot.policy.tracks.plan import COUNTS, ORDERS, RANKS, RELATIONS, Plan, Step
from rcot.policy.tracks.relations import Pair
from rcot.policy.tracks.scene import Array, Judge, Scene, Track, degree
from rcot.trace import Finding

KEPT = 0.04  # a track whose score falls below this share of the best is dropped
PEER = 0.3  # and one above this share is ranked or counted with the best
NOTHING = 0.3  # a step that no candidate fits this well did not happen
UNLIKE = -10.0  # SigLIP's logit, below which a track is not what a phrase says
CONTRAST = 0.7
FEWEST = 4  # looks; fewer show no event
# Boxes show these poorly, so they choose among the candidates and never refuse.
FAINT = {"turns", "stops", "starts", "rises", "still", "with", "on", "under", "in front of"}
FAINT |= {"behind", "left of", "right of", "nearest to", "farthest from", "moves up", "moves down"}
TO_ALL = {"opposes", "farthest from"}  # the others; any other relation needs only one of them


class Search:
    """`chosen` are the targets' places in `scene.tracks`; there are none if nothing fits."""

    def __init__(
        self, plan: Plan, scene: Scene, judge: Judge, query: str, within: str = ""
    ) -> None:
        self.plan, self.scene, self.judge, self.query = plan, scene, judge, query
        self.findings: list[Finding] = []
        self._within, self._count = within, int(not within) or None
        self._times: dict[int, float] = {}
        self._order: list[int] = []
        self.scores = {n: prominence(track) for n, track in enumerate(scene.tracks)}
        self._find()
        self._candidates = dict(self.scores)
        for step in plan.steps:
            if self.scores:
                self._take(step)
        ranked = self._order or self._best_first(PEER if self._count is None else 0)
        self.chosen = ranked[: self._count]

    def _take(self, step: Step) -> None:
        if step.name in COUNTS:
            self._count = COUNTS[step.name]
        elif step.name == "known":
            self._known(step)
        elif step.name == "does":
            self._does(step)
        elif step.name in RANKS:
            values = {n: events.RANKS[step.name](self.scene.tracks[n]) for n in self._peers(step)}
            time = {"start": 0, "end": len(self.scene.frames) - 1}.get(step.moment)
            self._rank(step, {n: -events.during(v, step.moment) for n, v in values.items()}, time)
        elif len(self.scene.frames) < FEWEST and step.name not in RELATIONS:
            self._unjudged(step, f"{len(self.scene.frames)} frames show no event")
        elif step.name in ORDERS:
            self._in_order(step)
        elif step.name in RELATIONS:
            self._relate(step)
        else:
            self._test(step, {n: events.EVENTS[step.name](t) for n, t in self._tracks().items()})

    def _find(self) -> None:
        """By the detector's kind, and then by SigLIP. Only people are seldom taken for others."""
        kind, phrase, fits = self.plan.kind, self.plan.phrase.lower(), {}
        for n, track in self._tracks().items():
            other = 0 if kind == "person" else (1 - track.kinds.get("person", 0)) / 8
            fits[n] = 1.0 if kind == "any" else min(track.kinds.get(kind, 0) + other, 1)
        fits = {n: fit for n, fit in fits.items() if fit > (0.3 if kind == "person" else 0.06)}
        said = f"{len(fits)} of {len(self.scores)} tracks may be of this kind."
        if fits and phrase and phrase not in ("person", "people"):
            tracks = [self.scene.tracks[n] for n in fits]
            logits = self.judge.looks(phrase, tracks)
            named = np.array([_named(track, phrase, kind) for track in tracks])
            # Some crops match all words well, so the match to the bare kind is taken off.
            gains = logits - CONTRAST * self.judge.looks(kind.replace("any", "thing"), tracks)
            # A bare noun says little among objects that the detector takes for one class.
            alike = [track.label == tracks[gains.argmax()].label != "person" for track in tracks]
            likeness = np.exp(
                (gains - gains.max()) / (1.5 if " " in phrase else np.where(alike, 7, 3))
            )
            likeness *= (0.15 + named) / (0.15 + named.max())
            fits = {
                n: fit * float(like) for (n, fit), like in zip(fits.items(), likeness, strict=True)
            }
            said += f" The best match to the words has a logit of {logits.max():.1f}."
            if kind != "person" and named.max() < 0.5 and logits.max() < UNLIKE:
                fits, said = {}, f"{said} That is below {UNLIKE:g}, so nothing fits."
        self.scores = {n: self.scores[n] for n in fits}
        self._scale(self.plan.subject, fits, said, floor=0)

    def _known(self, step: Step) -> None:
        tracks = list(self._tracks().values())
        logits = self.judge.looks(self.query, tracks)
        fits = self.judge.means(self.query, tracks) * np.exp((logits - logits.max()) / 4)
        said = "A language model was asked which of these classes the query means."
        self._scale(str(step), dict(zip(self.scores, fits / fits.max(), strict=True)), said)

    def _does(self, step: Step) -> None:
        """By how much the action's words improve the match to each track's crops."""
        tracks, noun = list(self._tracks().values()), self.plan.phrase or "someone"
        gains = self.judge.looks(f"{noun} {step.phrase}", tracks) - self.judge.looks(noun, tracks)
        gains = -gains if step.negated else gains
        fits = dict(zip(self.scores, np.exp((gains - gains.max()) / 2.5), strict=True))
        said = (
            "Boxes cannot show this. Single crops were compared with the words, which is a guess."
        )
        self._times = {}
        self._scale(str(step), fits, said, judged=False, floor=0.2)

    def _relate(self, step: Step) -> None:
        others = self._candidates
        if step.other:
            search = Search(step.other, self.scene, self.judge, self.query, f"{step.name} → ")
            self.findings += search.findings
            others = {n: search.scores[n] for n in search.chosen}
        elif len(others) < 2:
            others = {n: prominence(track) for n, track in enumerate(self.scene.tracks)}
        if not others or len({*others, *self.scores}) < 2:
            return self._unjudged(step, "the other object was not found")
        found, alike = {}, not step.other or step.other.subject == self.plan.subject
        for n, track in self._tracks().items():
            weights = {m: weight for m, weight in others.items() if m != n}
            sure = max((weights if alike else others).values(), default=1) / (3 if alike else 1.2)
            pairs = {m: Pair.of(track, self.scene.tracks[m], step.moment) for m in weights}
            each = [
                (relations.RELATIONS[step.name](pair), min(weights[m] / sure, 1))
                for m, pair in pairs.items()
                if pair
            ]
            found[n] = max((Event(e.degree * w, e.time) for e, w in each), default=Event(0, 0))
            if each and step.name in TO_ALL:
                mean = np.average([e.degree for e, _ in each], weights=[w for _, w in each])
                found[n] = Event(float(mean), found[n].time)
        self._test(step, found)

    def _test(self, step: Step, found: dict[int, Event]) -> None:
        fits = {n: 1 - e.degree if step.negated else e.degree for n, e in found.items()}
        best = max(self.scores.values())
        likely = {
            n: min(self.scores[n] / best / PEER, 1) ** 0.5 * t.sureness
            for n, t in self._tracks().items()
        }
        support = max(fit * likely[n] for n, fit in fits.items())
        self._times = {} if step.negated else {n: event.time for n, event in found.items()}
        if support >= NOTHING:
            top = max(fits, key=lambda n: fits[n] * likely[n])
            when = "" if step.negated else f", at frame {self.scene.frame(found[top].time)}"
            self._scale(str(step), fits, f"The boxes of track {top + 1} show this best{when}.")
        elif step.name in FAINT:
            said = "The boxes do not show this clearly, so the nearest fit is a guess."
            relative = {n: fit / (max(fits.values()) + 0.02) for n, fit in fits.items()}
            self._scale(str(step), relative, said, judged=False)
        else:
            self.scores = {}
            self._note(str(step), fits, f"No likely candidate fits this better than {support:.2f}.")

    def _in_order(self, step: Step) -> None:
        """Of an event with no time, such as passing a landmark, the one ahead is taken as first."""
        peers = {n: self.scene.tracks[n] for n in self._peers(step)}
        times, guessed = {n: self._times.get(n, 0.0) for n in peers}, not self._times
        if guessed:
            for n, track in peers.items():
                pairs = [p for m, t in peers.items() if m != n and (p := Pair.of(track, t))]
                behind = [relations.follows(p)[0] - relations.follows(p.swapped)[0] for p in pairs]
                times[n] = sum(behind) + track.first / track.length
        sign = -1 if step.name == "last" else 1
        self._rank(step, {n: sign * time for n, time in times.items()}, judged=not guessed)

    def _rank(
        self, step: Step, keys: dict[int, float], time: float | None = None, judged: bool = True
    ) -> None:
        """The lowest key comes first."""
        order = sorted(keys, key=lambda n: keys[n])
        said = f"In this order: {', '.join(f'track {n + 1}' for n in order)}."
        said += "" if judged else " The event has no time, so whoever is ahead counts as earlier."
        self._order = order[{"second": 1, "third": 2}.get(step.name, 0) :]
        fits = {n: float(n in self._order[: self._wanted]) for n in self.scores}
        self.scores = {n: self.scores[n] for n in self._order}
        self._note(str(step), fits, said, judged, time, self._order[: self._wanted])

    @property
    def _wanted(self) -> int:
        """How many a rank picks."""
        return max([COUNTS.get(step.name) or 1 for step in self.plan.steps])

    def _peers(self, step: Step) -> list[int]:
        """Those that a rank compares: the likely ones, and at least as many as it needs."""
        least = max(self._wanted, {"second": 2, "third": 3}.get(step.name, 1))
        share = PEER if step.name in ORDERS else PEER / 2
        return self._best_first(0)[: max(least, len(self._best_first(share)))]

    def _best_first(self, share: float) -> list[int]:
        least = share * max(self.scores.values(), default=0)
        return sorted(
            (n for n, s in self.scores.items() if s >= least), key=lambda n: -self.scores[n]
        )

    def _tracks(self) -> dict[int, Track]:
        return {n: self.scene.tracks[n] for n in self.scores}

    def _scale(
        self, step: str, fits: dict[int, float], said: str, judged: bool = True, floor: float = 0.02
    ) -> None:
        self.scores = {n: score * (fits[n] + floor) for n, score in self.scores.items()}
        self.scores, self._order = {n: self.scores[n] for n in self._best_first(KEPT)}, []
        self._note(step, fits, said, judged)

    def _unjudged(self, step: Step, why: str) -> None:
        self._times = {}
        self._note(str(step), dict.fromkeys(self.scores, 1.0), f"Skipped: {why}.", judged=False)

    def _note(
        self,
        step: str,
        fits: dict[int, float],
        said: str,
        judged: bool = True,
        time: float | None = None,
        kept: list[int] | None = None,
    ) -> None:
        kept = list(self.scores) if kept is None else kept
        if time is None and (lead := next(iter(kept or fits), None)) is not None:
            track = self.scene.tracks[lead]
            time = self._times.get(lead, track.first + len(track) // 2)
        parts: tuple[dict[int, float], ...] = (
            {n + 1: round(float(fits[n]), 2) for n in kept},
            {n + 1: round(float(fit), 2) for n, fit in fits.items() if n not in kept},
        )
        frame = self.scene.frame(time or 0)
        self.findings.append(Finding(self._within + step, said, frame, *parts, judged))


def prominence(track: Track) -> float:
    """People mostly ask about what is large, central, long in view and moving."""
    seen = np.sum(track.confidence**4) / track.length
    size = np.quantile(track.body, 0.75) / np.sqrt(np.prod(track.size))
    central = 1 - np.abs(track.centres[:, 0] / track.size[0] - 0.5).mean()
    lively = 1 + events.moves(track).degree / 2
    return float(seen**0.5 * degree(size, 0.13) * central * lively)


def _named(track: Track, phrase: str, kind: str) -> Array | float:
    """The share of the detector's classes for it that the phrase names."""
    words = re.split(r" (?:with|in|on|of) ", phrase)[0]
    named = (s for name, s in track.labels.items() if re.search(rf"\b{name}(e?s)?$", words))
    return 0.0 if kind == "person" else sum(named)
