"""Fit the weights of the `tracks` policy to queries whose targets are known.

Each query is put to the policy, which is made to look again however sure it is. What it measured
at each look is a `Sample`. The three models are then fitted in turn, by maximum likelihood.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from rcot.data.example import by_clip
from rcot.data.expression import Expression
from rcot.policy.base import Episode
from rcot.policy.tracks import views
from rcot.policy.tracks.belief import Answer, confidence_cues
from rcot.policy.tracks.execute import Search
from rcot.policy.tracks.policy import TracksPolicy
from rcot.policy.tracks.scene import Scene
from rcot.policy.tracks.weights import Table, Weights
from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress
from rcot.video.masks import bounding_box

HIT = 0.5  # the IoU at which a track's best view is of a target
FALSE_ABSENCES = 0.03  # the share of detected targets that may be reported absent
PRECISION = 0.925  # the share of plain `found` results that must be right
PULL = 1.0  # of a Gaussian prior on each weight, in queries
# More of any other cue is evidence for a track, so its weight is kept from going below 0.
EITHER_WAY = {"1", "new", "hinted", "several", "too few", "has events", "has words"}
EITHER_WAY |= {"a person", "described", "worded", "new, if a thing"}
# These cues are log-probabilities already, so their weights are pulled to 1, and harder.
STEPS = {"event", "relation", "place", "rank", "order", "order in line", "is", "of", "size word"}
STEPS |= {"faint event", "found by name, if a thing"}


@dataclass(frozen=True)
class Sample:
    """One query after some number of looks. `hits` has, for each target, the tracks that are it."""

    example: Expression
    looks_again: int
    search: Search
    hits: list[set[int]]

    def with_weights(self, weights: Weights) -> "Sample":
        old = self.search
        search = Search(old.plan, old.scene, old.judge, old.query, weights)
        return Sample(self.example, self.looks_again, search, self.hits)

    def is_right(self, indices: Sequence[int]) -> bool:
        """Whether these tracks are the targets, and nothing else."""
        every_target = all(hits & set(indices) for hits in self.hits)
        return every_target and len(indices) == len(self.hits)


def collect(policy: TracksPolicy, examples: Sequence[Expression], looks: int = 2) -> list[Sample]:
    """What the policy measures for each query, at each of its first so many looks.

    Args:
        policy: Its own weights decide only which tracks get a closer look.
        examples: Queries with masks. One that has a `plan` is not put to the planner.
        looks: The first look counts as one.

    >>> samples = collect(TracksPolicy(), BENCHMARKS["custom"].examples("my-data", "train"))
    """
    samples = []
    for of_one_video in progress(by_clip(examples).values(), "looking", unit="video"):
        video = of_one_video[0].open()
        for example in of_one_video:
            plan = getattr(example, "plan", None) or None
            inquiry = policy.inquiry(Episode(video, example.query, (), plan=plan))
            for number in range(looks):
                if number:
                    inquiry.look_again()
                hits = tracks_of_targets(example, inquiry.scene)
                samples.append(Sample(example, number, inquiry.search, hits))
    return samples


def tracks_of_targets(example: Expression, scene: Scene) -> list[set[int]]:
    """For each target, the tracks that are on it at the view from which they would be segmented."""
    labelled = example.labelled()
    masks = {frame: example.mask(frame) for frame in labelled}
    numbers = range(1, max(int(mask.max()) for mask in masks.values()) + 1)
    hits: list[set[int]] = [set() for _ in numbers]
    for index, track in enumerate(scene.tracks):
        best_frame = views.best_views(track, scene, 1)[0].frame
        frame = labelled[np.abs(np.array(labelled) - best_frame).argmin()]
        box = track.box(scene.time(frame))
        for number, hits_of_target in zip(numbers, hits, strict=True):
            true_box = bounding_box(masks[frame], number)
            if box and true_box and box.iou(true_box) >= HIT:
                hits_of_target.add(index)
    return hits


def fit(samples: Sequence[Sample], start: Weights) -> Weights:
    """New weights. A cue that the samples lack keeps its weight in `start`.

    Args:
        samples: From `collect`. Some must have a target, and some none.
        start: Weights to begin from.

    >>> fit(samples, shipped_weights()).save(Path("runs/mine"))
    """
    singles = [each for each in samples if not each.search.listed and each.search.best]
    if not any(any(each.hits) for each in singles) or all(each.hits for each in singles):
        raise InputError("fitting needs queries whose target was detected, and some with no target")

    weights = start
    for _ in range(2):  # a rank depends on the scores before it, and so on the weights
        weights = weights.model_copy(update={"choice": weights.choice | _fit_choice(singles)})
        singles = [each.with_weights(weights) for each in singles]
    weights = weights.model_copy(update={"presence": weights.presence | _fit_presence(singles)})
    singles = [each.with_weights(weights) for each in singles]

    last_look = max(each.looks_again for each in singles)
    final = [each for each in singles if each.looks_again == last_look]
    presences = [each.search.presence for each in final if any(each.hits)]
    absent_below = min(float(np.quantile(presences, FALSE_ABSENCES)), 0.5)
    answered = [each for each in singles if each.search.presence >= absent_below]
    update = {"absent_below": absent_below, "confidence": _fit_confidence(answered)}
    weights = weights.model_copy(update=update)
    sure_above = _sure_above([each.with_weights(weights) for each in answered])
    return weights.model_copy(update={"sure_above": sure_above})


def _fit_choice(samples: Sequence[Sample]) -> Table:
    """A conditional logit: each target's tracks against all that are no target."""
    names = sorted({name for each in samples for name in each.search.cues})
    rows = []  # of cues, one for each track in each contest
    contests = []
    is_target = []
    count = 0
    for each in samples:
        tracks = range(len(each.search.scores))
        cues = np.column_stack(
            [each.search.cues.get(name, np.zeros(len(tracks))) for name in names]
        )
        others = [index for index in tracks if not any(index in hits for hits in each.hits)]
        for hits in filter(None, each.hits):
            rows.append(cues[[*hits, *others]])
            contests += [count] * (len(hits) + len(others))
            is_target += [True] * len(hits) + [False] * len(others)
            count += 1
    table = torch.tensor(np.vstack(rows))
    contest = torch.tensor(contests)

    def loss(weights: Tensor) -> Tensor:
        odds = (table @ weights).exp()
        of_all = odds.new_zeros(count).index_add(0, contest, odds)
        of_target = odds.new_zeros(count).index_add(0, contest, odds * torch.tensor(is_target))
        # Some plans and labels are wrong, so no one query may cost much.
        return -(0.98 * of_target / of_all + 0.02 / 5).log().sum()

    return dict(zip(names, _minimise(loss, names), strict=True))


def _fit_presence(samples: Sequence[Sample]) -> dict[str, Table]:
    """A product of logistic models, one for each check."""
    checks = [check for each in samples for check in each.search.checks]
    keys = sorted({(check.kind, name) for check in checks for name in check.cues})
    rows = []
    for check in checks:
        rows.append([check.cues.get(name, 0) if kind == check.kind else 0 for kind, name in keys])
    table = torch.tensor(rows, dtype=torch.float64)
    owner = torch.tensor([n for n, each in enumerate(samples) for _ in each.search.checks])
    is_present = torch.tensor([bool(each.hits) for each in samples])

    def loss(weights: Tensor) -> Tensor:
        passes = logsigmoid(table @ weights)
        presence = passes.new_zeros(len(samples)).index_add(0, owner, passes).exp()
        return -(torch.where(is_present, presence, 1 - presence) + 0.003).log().sum()

    tables: dict[str, Table] = {}
    for (kind, name), weight in zip(keys, _minimise(loss, [n for _, n in keys]), strict=True):
        tables.setdefault(kind, {})[name] = weight
    return tables


def _fit_confidence(samples: Sequence[Sample]) -> Table:
    cues = [confidence_cues(each.search) for each in samples]
    names = list(cues[0])
    table = torch.tensor([list(each.values()) for each in cues], dtype=torch.float64)
    is_right = table.new_tensor([each.is_right(each.search.best) for each in samples])

    def loss(weights: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(table @ weights, is_right, reduction="sum")

    return dict(zip(names, _minimise(loss, names), strict=True))


def _sure_above(samples: Sequence[Sample]) -> float:
    """The lowest confidence above which enough of the answers are right."""
    confidences = np.array([Answer(each.search).confidence for each in samples])
    is_right = np.array([each.is_right(each.search.chosen) for each in samples])
    for threshold in np.arange(0.7, confidences.max(), 0.01):
        if is_right[confidences >= threshold].mean() >= PRECISION:
            return round(float(threshold), 2)
    return 1.0


def _minimise(loss: Callable[[Tensor], Tensor], names: Sequence[str]) -> list[float]:
    prior = torch.tensor([float(name in STEPS) for name in names], dtype=torch.float64)
    pull = torch.tensor([PULL / 20 if name == "1" else PULL for name in names]) * (1 + 4 * prior)

    def with_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights = torch.tensor(values, requires_grad=True)
        total = loss(weights) + (pull * (weights - prior) ** 2).sum()
        (gradient,) = torch.autograd.grad(total, weights)
        return total.item(), gradient.numpy()

    bounds = [(-10, 10) if name in EITHER_WAY else (0, 10) for name in names]
    best = minimize(with_gradient, prior.numpy(), jac=True, bounds=bounds, method="L-BFGS-B")
    return best.x.round(3).tolist()
