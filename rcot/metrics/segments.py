"""Video-Thinker's measures of a trace's spans and captions."""

import re
from collections.abc import Sequence
from statistics import fmean
from types import SimpleNamespace

from nltk.translate.meteor_score import single_meteor_score
from sacrebleu import BLEU

from rcot.metrics.answers import rouge
from rcot.trace import Segment

SPAN_FIGURES = ("mIoU", "R@0.3", "R@0.5")
CAPTION_FIGURES = ("BLEU-1", "METEOR", "ROUGE-L")
_NO_SYNONYMS = SimpleNamespace(synsets=lambda word: [])  # WordNet would be a download


def span_iou(a: Segment, b: Segment) -> float:
    shared = min(a.end, b.end) - max(a.start, b.start)
    return shared / (max(a.end, b.end) - min(a.start, b.start)) if shared > 0 else 0.0


def span_scores(predicted: Sequence[Segment], true: Sequence[Segment]) -> dict[str, float]:
    """Each true span has its best IoU with any predicted one: their mean, and two recalls."""
    best = [max((span_iou(p, t) for p in predicted), default=0.0) for t in true]
    recalls = [fmean(iou >= least for iou in best) for least in (0.3, 0.5)]
    return dict(zip(SPAN_FIGURES, [fmean(best), *recalls], strict=True))


def span_iop(predicted: Sequence[Segment], true: Sequence[Segment]) -> float:
    """NExT-GQA's intersection over prediction, with the true span that fits best.

    It takes one span, so several count as the one from their first start to their last end.
    """
    if not predicted:
        return 0.0
    start, end = min(p.start for p in predicted), max(p.end for p in predicted)
    if start == end:
        return float(any(t.start <= start <= t.end for t in true))
    return max(max(min(end, t.end) - max(start, t.start), 0.0) / (end - start) for t in true)


def caption_scores(predicted: Sequence[Segment], true: Sequence[Segment]) -> dict[str, float]:
    """All the predicted captions, in order of time, against all the true ones."""
    ours, theirs = (
        " ".join(s.caption for s in sorted(each, key=lambda s: s.start))
        for each in (predicted, true)
    )
    scores = [bleu(ours, theirs, order=1), meteor(ours, theirs), rouge(ours, theirs)["rougeL"]]
    return dict(zip(CAPTION_FIGURES, scores, strict=True))


def bleu(predicted: str, true: str, order: int = 4) -> float:
    """sacrebleu's sentence BLEU, from 0 to 1."""
    scorer = BLEU(lowercase=True, max_ngram_order=order, effective_order=True)
    return min(scorer.sentence_score(predicted, [true]).score / 100, 1.0)


def meteor(predicted: str, true: str) -> float:
    """NLTK's METEOR, matching words and stems but not synonyms."""
    ours, theirs = (re.findall(r"\w+", text) for text in (predicted, true))
    return float(single_meteor_score(theirs, ours, wordnet=_NO_SYNONYMS))
