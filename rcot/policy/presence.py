"""AgentRVOS's three questions, as the detector baseline answers them.

The weights and thresholds are rcot's own, set on the tuning videos named in docs/results.md.
"""

import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoProcessor, BlipForQuestionAnswering

from rcot.policy import ranking
from rcot.policy.advice import Advisor, filed
from rcot.policy.base import Episode
from rcot.policy.proposals import Detection
from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
from rcot.runtime.keeping import kept
from rcot.trace import Box, Call, Presence, Target

if TYPE_CHECKING:
    from rcot.policy.detector import DetectorPolicy

CHECKER = "Salesforce/blip-vqa-base"

# A logistic regression on BLIP's log-odds for a whole frame and for two crops, SigLIP's best
# logit, and whether the query is roundabout, which both models take for a poor fit.
WEIGHTS = {"frame": 1.1, "crops": 0.5, "match": 0.2, "roundabout": 1.6}
BIAS = 3.6  # the fit's 1.4, raised because a missed target costs more than an invented one
BEHIND = 2.0  # a sighting's score may be this far below the best frame's
# These two are in SigLIP's cosine similarity to the best detection.
ALIKE = 0.85  # above this, the coarse track's box wins over an empty mask
MARGIN = 0.1  # by which the coarse track must beat the propagated one


class DetectorAdvisor(Advisor):
    policy: "DetectorPolicy"

    def presence(self, episode: Episode) -> Presence:
        """BLIP is asked about the frame and the crops that fit the query best."""
        with filed(episode, "presence"):
            wording = self.policy.wording(episode)
        detections = self.policy.detections(episode)
        _, _, revision = _blip()
        self.models[CHECKER] = revision
        asked = re.sub(r"^the ", "a ", episode.query.lower())
        question = f"is there {asked.rstrip('?.!')}?"

        if not detections:  # DETR's classes are not everything
            frames = episode.frames[1::4]
            if not frames:
                frames = (0,)
            odds = max(_odds(episode, frame, None, question) for frame in frames)
            return Presence(odds > 0, f"Nothing was detected. BLIP's best was {odds:.1f}.", odds)

        logits = self.policy.proposer.match(detections, [episode.query, wording.subject])
        size = (episode.video.width, episode.video.height)
        parts = ranking.score_parts(detections, size, wording, logits, np.ones(len(detections)))
        scores = np.sum(list(parts.values()), axis=0)
        views = _best_of_each_frame(detections, scores)[:2]

        has_clause_or_question = bool(re.search(r"\b(that|wh(o|ose|ich))\b|\?", asked))
        features = {
            "frame": _odds(episode, views[0].frame, None, question),
            "crops": np.mean([_odds(episode, view.frame, view.box, question) for view in views]),
            "match": logits[:, 0].max(),
            "roundabout": wording.is_indirect or has_clause_or_question,
        }
        terms = {name: WEIGHTS[name] * float(value) for name, value in features.items()}
        score = BIAS + sum(terms.values())
        listing = ", ".join(f"{name} {term:+z.1f}" for name, term in terms.items())
        return Presence(score > 0, f"Score {score:.1f}: {BIAS:g} to start with, {listing}.", score)

    def sight(self, episode: Episode, description: str, frame: int) -> tuple[Target, ...]:
        with filed(episode, "sight"):
            survey = self.policy.survey(episode)
        chosen = survey.chosen(frame)
        if not chosen or chosen[0].label != survey.candidates[0].label:
            return ()
        best_merit = max(map(survey.merit, episode.frames))
        if survey.merit(frame) < best_merit - BEHIND:
            return ()
        return tuple(Target(candidate.box, label=candidate.label) for candidate in chosen)

    def choose(
        self,
        episode: Episode,
        description: str,
        frame: int,
        coarse: Sequence[Target],
        propagated: Sequence[Target],
    ) -> tuple[bool, str]:
        """Choose by each side's likeness to the best detection. Look-alikes tie, and then the
        tracker's memory is the better guide."""
        with filed(episode, "choose"):
            candidates = self.policy.survey(episode).candidates
        if not candidates:
            return False, "nothing was detected to compare them with"
        best = candidates[0]
        embed = self.policy.proposer.embed
        (best_embedding,) = embed(episode.video[best.frame], [best.box])

        def likeness(targets: Sequence[Target]) -> float:
            boxes = [target.box for target in targets if target.box]
            if not boxes:
                return ALIKE - MARGIN
            return float((embed(episode.video[frame], boxes) @ best_embedding).mean())

        coarse_likeness = likeness(coarse)
        propagated_likeness = likeness(propagated)
        coarse_text = f"{coarse_likeness:.2f}" if coarse else "empty"
        propagated_text = f"{propagated_likeness:.2f}" if propagated else "empty"
        why = (
            f"their likeness to the best detection is {coarse_text} (coarse) "
            f"and {propagated_text} (propagated)"
        )
        return coarse_likeness > propagated_likeness + MARGIN, why


def _best_of_each_frame(detections: Sequence[Detection], scores: ranking.Array) -> list[Detection]:
    """The highest score comes first."""
    best_by_frame: dict[int, Detection] = {}
    for index in np.argsort(-scores):
        best_by_frame.setdefault(detections[index].frame, detections[index])
    return list(best_by_frame.values())


@kept()
def _blip() -> tuple[Any, Any, str | None]:
    device = pick_device()
    model = hub.load_model(BlipForQuestionAnswering, CHECKER, dtype=pick_dtype(device)).to(device)
    return model, hub.load(AutoProcessor, CHECKER), hub.revision(CHECKER)


@torch.inference_mode()
def _odds(episode: Episode, frame: int, box: Box | None, question: str) -> float:
    """BLIP's log-odds of "yes", on the frame or on a square around the box."""
    model, processor, _ = _blip()
    started = time.perf_counter()
    image = Image.fromarray(episode.video[frame])
    where = f"[frame {frame}]"
    if box:
        x, y = box.center
        reach = 0.7 * max(box.x1 - box.x0, box.y1 - box.y0)
        square = Box(x - reach, y - reach, x + reach, y + reach).intersect(Box(0, 0, *image.size))
        x0, y0, x1, y1 = map(round, square)
        image = image.crop((x0, y0, x1, y1))
        where = f"[frame {frame}, {x0} {y0} to {x1} {y1}]"

    inputs = processor(images=image, text=question, truncation=True, return_tensors="pt")
    inputs = inputs.to(model.device, model.dtype)
    seen = model.vision_model(pixel_values=inputs.pixel_values)[0]
    read = model.text_encoder(input_ids=inputs.input_ids, encoder_hidden_states=seen)[0]
    start = torch.tensor([[model.decoder_start_token_id]], device=model.device)
    logits = model.text_decoder(input_ids=start, encoder_hidden_states=read).logits[0, -1].float()
    yes, no = logits[processor.tokenizer.convert_tokens_to_ids(["yes", "no"])]

    reply = f"P(yes) = {(yes - no).sigmoid():.2f}"
    seconds = time.perf_counter() - started
    episode.calls.append(Call("presence", (frame,), f"{where}\n{question}", reply, seconds))
    return float(yes - no)
