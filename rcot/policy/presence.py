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
ALIKE, MARGIN = 0.85, 0.1  # in SigLIP's cosine to the best detection


class DetectorAdvisor(Advisor):
    policy: "DetectorPolicy"

    def presence(self, episode: Episode) -> Presence:
        """BLIP is asked about the frame and the crops that fit the query best."""
        with filed(episode, "presence"):
            video, wording = episode.video, self.policy.wording(episode)
        found, proposer = self.policy.detections(episode), self.policy.proposer
        self.models[CHECKER], asked = _blip()[2], re.sub(r"^the ", "a ", episode.query.lower())
        question = f"is there {asked.rstrip('?.!')}?"
        if not found:  # DETR's classes are not everything
            odds = max(_odds(episode, f, None, question) for f in episode.frames[1::4] or (0,))
            return Presence(odds > 0, f"Nothing was detected. BLIP's best was {odds:.1f}.", odds)
        logits = proposer.match(found, [episode.query, wording.subject])
        size, fit = (video.width, video.height), np.ones(len(found))
        scores = np.sum(
            list(ranking.score_parts(found, size, wording, logits, fit).values()), axis=0
        )
        best: dict[int, Detection] = {}
        for index in np.argsort(-scores):
            best.setdefault(found[index].frame, found[index])
        views = list(best.values())[:2]
        terms = {
            "frame": _odds(episode, views[0].frame, None, question),
            "crops": np.mean([_odds(episode, view.frame, view.box, question) for view in views]),
            "match": logits[:, 0].max(),
            "roundabout": wording.is_indirect
            or bool(re.search(r"\b(that|wh(o|ose|ich))\b|\?", asked)),
        }
        score = BIAS + sum(WEIGHTS[name] * float(value) for name, value in terms.items())
        parts = ", ".join(f"{name} {WEIGHTS[name] * float(v):+z.1f}" for name, v in terms.items())
        return Presence(score > 0, f"Score {score:.1f}: {BIAS:g} to start with, {parts}.", score)

    def sight(self, episode: Episode, description: str, frame: int) -> tuple[Target, ...]:
        with filed(episode, "sight"):
            survey = self.policy.survey(episode)
        chosen = survey.chosen(frame)
        if not chosen or chosen[0].label != survey.candidates[0].label:
            return ()
        near = survey.merit(frame) >= max(map(survey.merit, episode.frames)) - BEHIND
        return tuple(Target(c.box, label=c.label) for c in chosen) if near else ()

    def choose(
        self,
        episode: Episode,
        description: str,
        frame: int,
        coarse: Sequence[Target],
        propagated: Sequence[Target],
    ) -> tuple[bool, str]:
        """By each side's likeness to the best detection. Look-alikes tie, and then the tracker's
        memory is the better guide."""
        with filed(episode, "choose"):
            if not (candidates := self.policy.survey(episode).candidates):
                return False, "nothing was detected to compare them with"
        best, video, embed = candidates[0], episode.video, self.policy.proposer.embed
        (model,) = embed(video[best.frame], [best.box])

        def likeness(targets: Sequence[Target]) -> float:
            boxes = [target.box for target in targets if target.box]
            return float((embed(video[frame], boxes) @ model).mean()) if boxes else ALIKE - MARGIN

        ours, theirs = likeness(coarse), likeness(propagated)
        told = [f"{v:.2f}" if own else "empty" for v, own in ((ours, coarse), (theirs, propagated))]
        why = "their likeness to the best detection is {} (coarse) and {} (propagated)"
        return ours > theirs + MARGIN, why.format(*told)


@kept()
def _blip() -> tuple[Any, Any, str | None]:
    device = pick_device()
    model = hub.load_model(BlipForQuestionAnswering, CHECKER, dtype=pick_dtype(device)).to(device)
    return model, hub.load(AutoProcessor, CHECKER), hub.revision(CHECKER)


@torch.inference_mode()
def _odds(episode: Episode, frame: int, box: Box | None, question: str) -> float:
    """BLIP's log-odds of "yes", on the frame or on a square around the box."""
    (model, processor, _), started = _blip(), time.perf_counter()
    image, where = Image.fromarray(episode.video[frame]), f"[frame {frame}]"
    if box:
        (x, y), reach = box.center, 0.7 * max(box.x1 - box.x0, box.y1 - box.y0)
        square = Box(x - reach, y - reach, x + reach, y + reach).intersect(Box(0, 0, *image.size))
        x0, y0, x1, y1 = map(round, square)
        image, where = image.crop((x0, y0, x1, y1)), f"[frame {frame}, {x0} {y0} to {x1} {y1}]"
    inputs = processor(images=image, text=question, truncation=True, return_tensors="pt")
    inputs = inputs.to(model.device, model.dtype)
    seen = model.vision_model(pixel_values=inputs.pixel_values)[0]
    read = model.text_encoder(input_ids=inputs.input_ids, encoder_hidden_states=seen)[0]
    start = torch.tensor([[model.decoder_start_token_id]], device=model.device)
    logits = model.text_decoder(input_ids=start, encoder_hidden_states=read).logits[0, -1].float()
    yes, no = logits[processor.tokenizer.convert_tokens_to_ids(["yes", "no"])]
    reply, seconds = f"P(yes) = {(yes - no).sigmoid():.2f}", time.perf_counter() - started
    episode.calls.append(Call("presence", (frame,), f"{where}\n{question}", reply, seconds))
    return float(yes - no)
