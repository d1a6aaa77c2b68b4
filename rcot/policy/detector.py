"""The baseline that needs no training: a detector proposes, SigLIP ranks, a small VLM checks.

It does not reason. Every sentence that it puts in a trace reports a measurement or a rule.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rcot.policy import ranking
from rcot.policy.base import Episode
from rcot.policy.detr import DETECTOR
from rcot.policy.presence import DetectorAdvisor
from rcot.policy.proposals import RANKER, Detection, Proposer
from rcot.policy.vqa_scores import MAX_CHOICES, READER, VqaScores
from rcot.policy.wording import Wording, planner
from rcot.runtime import hub
from rcot.runtime.errors import PolicyError
from rcot.runtime.progress import progress
from rcot.trace import Candidate, Grounding, Proposal, Round, Scan, Step, Target, Verdict
from rcot.video import Video

CHECKER = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"

DOUBTFUL = -1.0  # presence below this rejects a frame
ABSENT = -2.0  # presence below this on every frame judged means that there is no target
RUNNER_UP = 1.0  # a frame's score may be this far below the best frame's
COMPANION = 3.0  # a plural query takes objects of the best one's class within this of its score
SCORES = "A score is the sum of its parts in log units, so only differences between scores matter."


class DetectorPolicy:
    def __init__(self) -> None:
        self.proposer = Proposer(DETECTOR, RANKER)
        self._vqa = VqaScores(READER, CHECKER)
        self._planner, self.wording = planner(), functools.lru_cache(maxsize=1)(self._read)
        self.settings: dict[str, Any] = {"kind": "detector"}
        self.models = {name: hub.revision(name) for name in (DETECTOR, RANKER, READER, CHECKER)}
        self.models |= self._planner.chat.models
        self._detect = functools.lru_cache(maxsize=1)(self._detect_all)
        self.survey = functools.lru_cache(maxsize=1)(self._make_survey)

    def advisor(self) -> DetectorAdvisor:
        return DetectorAdvisor(self)

    def detections(self, episode: Episode) -> list[Detection]:
        return self._detect(episode.video, episode.frames)

    def scan(self, episode: Episode) -> Scan:
        survey = self.survey(episode)
        seen = Counter(label for label, _ in {(c.label, c.frame) for c in survey.candidates})
        ordered = sorted(seen.items(), key=lambda item: (-item[1], item[0]))
        listing = ", ".join(f"{label} on {count}" for label, count in ordered) or "nothing"
        description = f"Detected on the {len(episode.frames)} sampled frames: {listing}."
        frame = max(episode.frames, key=survey.merit)
        why = f"Frame {frame} has the best box. {SCORES}" if survey.candidates else ""
        return Scan(description, Proposal(frame, why, candidates=survey.candidates))

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        survey = self.survey(episode)
        frame = max(episode.untried(rejected), key=survey.merit)
        return Proposal(frame, candidates=tuple(c for c in survey.candidates if c.frame == frame))

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        survey = self.survey(episode)
        if not (chosen := survey.chosen(frame)):
            return Verdict("B", "Nothing was detected on this frame.", score=-1000.0)
        best, presence = chosen[0], self._presence(episode, "verify", frame)
        behind = max(map(survey.merit, episode.frames)) - survey.merit(frame)
        size = (episode.video.width, episode.video.height)
        checks = {
            "presence is too low": presence < DOUBTFUL,
            "the box touches the frame's edge": ranking.edges_touched(best.box, size) > 0,
            f"the score is {behind:.1f} below the best frame's": behind > RUNNER_UP,
        }
        faults = "; ".join(fault for fault, failed in checks.items() if failed)
        facts = (
            f"The best box is labelled {best.label}, and scores {best.score:.1f}. "
            f"Presence is {presence:.1f}, where {DOUBTFUL:g} is enough: it is the VLM's log-odds "
            "of yes, raised or lowered by how well SigLIP matches the query."
        )
        if faults:
            return Verdict("B", f"{facts} Rejected: {faults}.", presence / 2 - behind)
        return Verdict("A", facts, presence / 2 - behind)

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        survey = self.survey(episode)
        if not (chosen := survey.chosen(frame)):
            if self._vqa.visible(episode, "ground", frame) > 1:
                raise PolicyError(
                    "the target seems visible, but DETR boxed nothing; try a VLM policy"
                )
            return Grounding((), "Nothing was detected on this frame.")
        self._presence(episode, "ground", frame)
        if (presence := max(survey.presence.values())) < ABSENT:
            return Grounding((), f"Presence was at most {presence:.1f}, below {ABSENT:g}.")
        scores = ", ".join(f"{c.label} {c.score:.1f}" for c in chosen)
        return Grounding(tuple(Target(c.box, label=c.label) for c in chosen), f"Scores: {scores}.")

    def _presence(self, episode: Episode, step: Step, frame: int) -> float:
        """The VLM's log-odds, moved by SigLIP's best logit: neither is reliable alone."""
        survey = self.survey(episode)
        if frame not in survey.presence:
            odds = self._vqa.visible(episode, step, frame)
            survey.presence[frame] = odds + (survey.best_logit + 6) / 4
        return survey.presence[frame]

    def _read(self, episode: Episode) -> Wording:
        return Wording.of(episode.query, self._planner.plan(episode.query, episode.calls))

    def _detect_all(self, video: Video, frames: tuple[int, ...]) -> list[Detection]:
        bar = progress(frames, "detecting", unit="frame", delay=2, leave=False)
        return [detection for frame in bar for detection in self.proposer.detect(video, frame)]

    def _make_survey(self, episode: Episode) -> "_Survey":
        wording = self.wording(episode)
        detections = self.detections(episode)
        if not detections:
            return _Survey((), wording, best_logit=0.0)
        names = ranking.classes_seen(detections)
        texts = [episode.query, wording.subject, *(f"a {name}" for name in names)]
        logits = self.proposer.match(detections, texts)
        shares = ranking.class_shares(detections, names, logits[:, 2:])
        labels = [names[i] for i in shares.argmax(axis=1)]
        strongest = shares.max(axis=0)
        likely = np.argsort(-strongest)[: np.clip((strongest > 0.3).sum(), 1, MAX_CHOICES)]
        options, shares = [names[i] for i in sorted(likely)], shares[:, sorted(likely)]

        def rank(log_p: ranking.Array) -> tuple[Candidate, ...]:
            log_p = log_p + 4 * wording.is_person * (np.array(options) == "person")
            fit = shares @ np.exp(log_p - log_p.max())
            size = (episode.video.width, episode.video.height)
            parts = ranking.score_parts(detections, size, wording, logits[:, :2], fit)
            rows = ({k: float(v[i]) for k, v in parts.items()} for i in range(len(detections)))
            found = (
                Candidate(d.frame, d.box, label, sum(row.values()), row)
                for d, label, row in zip(detections, labels, rows, strict=True)
            )
            return tuple(sorted(found, key=lambda candidate: -candidate.score))

        # Which class does the query mean? Ask by text, then on the frame which that favours.
        # Both models lean to a sentence's last noun, so its subject is also asked about alone.
        log_p = np.zeros(len(options))
        if len(options) > 1:
            same = wording.subject.lower() == episode.query.lower()
            phrases = {episode.query: 1.0} if same else {episode.query: 0.4, wording.subject: 0.6}
            for phrase, weight in phrases.items():
                log_p += weight * self._vqa.by_text(episode.calls, phrase, options)
            frame = rank(log_p)[0].frame
            for phrase, weight in phrases.items():
                log_p += weight * self._vqa.by_sight(episode, frame, phrase, options)
        return _Survey(rank(0.6 * log_p), wording, float(logits[:, 0].max()))


class _Survey:
    """One episode's candidates, best first, and the presence of each frame judged so far."""

    def __init__(
        self, candidates: tuple[Candidate, ...], wording: Wording, best_logit: float
    ) -> None:
        self.candidates, self.wording, self.best_logit = candidates, wording, best_logit
        self.presence: dict[int, float] = {}

    def chosen(self, frame: int) -> list[Candidate]:
        """What would be tracked if this were the keyframe."""
        here = [candidate for candidate in self.candidates if candidate.frame == frame]
        chosen = here[:1]
        for other in here[1:] if self.wording.is_plural else ():
            alike = other.label == here[0].label and other.score > here[0].score - COMPANION
            shared = (
                other.box.intersect(c.box).area / min(other.box.area, c.box.area) for c in chosen
            )
            if alike and max(shared) < 0.8:
                chosen.append(other)
        return chosen

    def merit(self, frame: int) -> float:
        """The best score on the frame, and a point for each further target."""
        chosen = self.chosen(frame)
        return chosen[0].score + len(chosen) - 1 if chosen else -np.inf
