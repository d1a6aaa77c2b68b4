"""The baseline that needs no training: a detector proposes, SigLIP ranks, a small VLM checks.

It does not reason. Every sentence that it puts in a trace reports a measurement or a rule.
"""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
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
from rcot.trace import Box, Candidate, Grounding, Proposal, Round, Scan, Step, Target, Verdict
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
        self._planner = planner()
        self.wording = functools.lru_cache(maxsize=1)(self._read)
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
        labels_on_frames = {(candidate.label, candidate.frame) for candidate in survey.candidates}
        frame_counts = Counter(label for label, _ in labels_on_frames)
        labels = sorted(frame_counts, key=lambda label: (-frame_counts[label], label))
        listing = ", ".join(f"{label} on {frame_counts[label]}" for label in labels)
        if not labels:
            listing = "nothing"
        description = f"Detected on the {len(episode.frames)} sampled frames: {listing}."
        frame = max(episode.frames, key=survey.merit)
        why = f"Frame {frame} has the best box. {SCORES}" if survey.candidates else ""
        return Scan(description, Proposal(frame, why, candidates=survey.candidates))

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        survey = self.survey(episode)
        frame = max(episode.untried(rejected), key=survey.merit)
        return Proposal(frame, candidates=tuple(survey.on(frame)))

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        survey = self.survey(episode)
        chosen = survey.chosen(frame)
        if not chosen:
            return Verdict("B", "Nothing was detected on this frame.", score=-1000.0)
        best = chosen[0]
        presence = self._presence(episode, "verify", frame)
        behind = max(map(survey.merit, episode.frames)) - survey.merit(frame)

        faults = []
        if presence < DOUBTFUL:
            faults.append("presence is too low")
        if ranking.edges_touched(best.box, (episode.video.width, episode.video.height)) > 0:
            faults.append("the box touches the frame's edge")
        if behind > RUNNER_UP:
            faults.append(f"the score is {behind:.1f} below the best frame's")

        facts = (
            f"The best box is labelled {best.label}, and scores {best.score:.1f}. "
            f"Presence is {presence:.1f}, where {DOUBTFUL:g} is enough: it is the VLM's log-odds "
            "of yes, raised or lowered by how well SigLIP matches the query."
        )
        score = presence / 2 - behind
        if faults:
            return Verdict("B", f"{facts} Rejected: {'; '.join(faults)}.", score)
        return Verdict("A", facts, score)

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        survey = self.survey(episode)
        chosen = survey.chosen(frame)
        if not chosen:
            if self._vqa.visible(episode, "ground", frame) > 1:
                raise PolicyError(
                    "the target seems visible, but DETR boxed nothing; try a VLM policy"
                )
            return Grounding((), "Nothing was detected on this frame.")

        self._presence(episode, "ground", frame)  # so that this frame is among those judged
        best_presence = max(survey.presence.values())
        if best_presence < ABSENT:
            return Grounding((), f"Presence was at most {best_presence:.1f}, below {ABSENT:g}.")
        targets = tuple(Target(candidate.box, label=candidate.label) for candidate in chosen)
        scores = ", ".join(f"{candidate.label} {candidate.score:.1f}" for candidate in chosen)
        return Grounding(targets, f"Scores: {scores}.")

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
        detections = []
        for frame in bar:
            detections += self.proposer.detect(video, frame)
        return detections

    def _make_survey(self, episode: Episode) -> "_Survey":
        wording = self.wording(episode)
        detections = self.detections(episode)
        if not detections:
            return _Survey((), wording, best_logit=0.0)
        names = ranking.classes_seen(detections)
        texts = [episode.query, wording.subject, *(f"a {name}" for name in names)]
        logits = self.proposer.match(detections, texts)
        query_logits = logits[:, :2]
        shares = ranking.class_shares(detections, names, logits[:, 2:])
        labels = [names[index] for index in shares.argmax(axis=1)]
        likely = _likely_classes(shares)
        options = [names[index] for index in likely]
        size = (episode.video.width, episode.video.height)

        def rank(log_p: ranking.Array) -> tuple[Candidate, ...]:
            """The candidates, given the log-probability that the query means each option."""
            if wording.is_person:
                log_p = log_p + np.where(np.array(options) == "person", 4, 0)
            class_fit = shares[:, likely] @ np.exp(log_p - log_p.max())
            parts = ranking.score_parts(detections, size, wording, query_logits, class_fit)
            return _best_first(detections, labels, parts)

        # Which class does the query mean? Ask by text, then on the frame which that favours.
        log_p = np.zeros(len(options))
        if len(options) > 1:
            phrases = _weighted_phrases(episode.query, wording.subject)
            for phrase, weight in phrases.items():
                log_p += weight * self._vqa.by_text(episode.calls, phrase, options)
            frame = rank(log_p)[0].frame
            for phrase, weight in phrases.items():
                log_p += weight * self._vqa.by_sight(episode, frame, phrase, options)
        return _Survey(rank(0.6 * log_p), wording, best_logit=float(logits[:, 0].max()))


def _likely_classes(shares: ranking.Array) -> list[int]:
    """The columns of the classes that some detection may well have. There is at least one."""
    strongest = shares.max(axis=0)
    count = np.clip((strongest > 0.3).sum(), 1, MAX_CHOICES)
    return sorted(np.argsort(-strongest)[:count])


def _weighted_phrases(query: str, subject: str) -> dict[str, float]:
    """Both models lean to a sentence's last noun, so its subject is also asked about alone."""
    if subject.lower() == query.lower():
        return {query: 1.0}
    return {query: 0.4, subject: 0.6}


def _best_first(
    detections: Sequence[Detection], labels: Sequence[str], parts: Mapping[str, ranking.Array]
) -> tuple[Candidate, ...]:
    """A candidate for each detection. `parts` has every detection's value for each score part."""
    candidates = []
    for index, detection in enumerate(detections):
        terms = {name: float(values[index]) for name, values in parts.items()}
        score = sum(terms.values())
        candidates.append(Candidate(detection.frame, detection.box, labels[index], score, terms))
    return tuple(sorted(candidates, key=lambda candidate: -candidate.score))


class _Survey:
    """One episode's candidates, best first, and the presence of each frame judged so far."""

    def __init__(
        self, candidates: tuple[Candidate, ...], wording: Wording, best_logit: float
    ) -> None:
        self.candidates = candidates
        self.wording = wording
        self.best_logit = best_logit
        self.presence: dict[int, float] = {}

    def on(self, frame: int) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.frame == frame]

    def chosen(self, frame: int) -> list[Candidate]:
        """What would be tracked if this were the keyframe."""
        here = self.on(frame)
        if not here or not self.wording.is_plural:
            return here[:1]
        best, *others = here
        chosen = [best]
        for other in others:
            is_companion = other.label == best.label and other.score > best.score - COMPANION
            if is_companion and all(_overlap(other.box, taken.box) < 0.8 for taken in chosen):
                chosen.append(other)
        return chosen

    def merit(self, frame: int) -> float:
        """The best score on the frame, and a point for each further target."""
        chosen = self.chosen(frame)
        if not chosen:
            return -np.inf
        return chosen[0].score + len(chosen) - 1


def _overlap(box: Box, other: Box) -> float:
    """The area that they share, as a share of the smaller one."""
    return box.intersect(other).area / min(box.area, other.area)
