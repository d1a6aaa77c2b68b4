"""Video-Thinker's metrics for a trace's time spans and captions."""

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
    union = max(a.end, b.end) - min(a.start, b.start)
    return shared / union if shared > 0 else 0.0


def span_scores(predicted: Sequence[Segment], true: Sequence[Segment]) -> dict[str, float]:
    """The mean of each true span's best IoU with a predicted one, and the recall at 0.3 and 0.5."""
    best_ious = []
    for true_span in true:
        ious = [span_iou(span, true_span) for span in predicted]
        best_ious.append(max(ious, default=0.0))
    scores = [fmean(best_ious)]
    for threshold in (0.3, 0.5):
        scores.append(fmean(iou >= threshold for iou in best_ious))
    return dict(zip(SPAN_FIGURES, scores, strict=True))


def span_iop(predicted: Sequence[Segment], true: Sequence[Segment]) -> float:
    """NExT-GQA's intersection over prediction, with the true span that fits best.

    It takes one span, so several count as the one from their first start to their last end.
    """
    if not predicted:
        return 0.0
    start = min(span.start for span in predicted)
    end = max(span.end for span in predicted)
    if start == end:
        return float(any(t.start <= start <= t.end for t in true))
    shares = []
    for true_span in true:
        shared = min(end, true_span.end) - max(start, true_span.start)
        shares.append(max(shared, 0.0) / (end - start))
    return max(shares)


def caption_scores(predicted: Sequence[Segment], true: Sequence[Segment]) -> dict[str, float]:
    """All the predicted captions, in order of time, against all the true ones."""
    predicted_text = _joined(predicted)
    true_text = _joined(true)
    scores = [
        bleu(predicted_text, true_text, order=1),
        meteor(predicted_text, true_text),
        rouge(predicted_text, true_text)["rougeL"],
    ]
    return dict(zip(CAPTION_FIGURES, scores, strict=True))


def _joined(segments: Sequence[Segment]) -> str:
    in_order = sorted(segments, key=lambda segment: segment.start)
    return " ".join(segment.caption for segment in in_order)


def bleu(predicted: str, true: str, order: int = 4) -> float:
    """sacrebleu's sentence BLEU, from 0 to 1."""
    scorer = BLEU(lowercase=True, max_ngram_order=order, effective_order=True)
    return min(scorer.sentence_score(predicted, [true]).score / 100, 1.0)


def meteor(predicted: str, true: str) -> float:
    """NLTK's METEOR, matching words and stems but not synonyms."""
    predicted_words = re.findall(r"\w+", predicted)
    true_words = re.findall(r"\w+", true)
    return float(single_meteor_score(true_words, predicted_words, wordnet=_NO_SYNONYMS))
