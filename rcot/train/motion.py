"""Train the model of the steps that are measured from boxes, on random scripts."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.optimize import minimize_scalar
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, smooth_l1_loss

from rcot.data.scripts import truth
from rcot.data.scripts.acts import between
from rcot.data.scripts.script import Script, draw_script
from rcot.data.scripts.tracking import tracked
from rcot.policy.tracks.features import CLOCK, LEANINGS, Indices, Table
from rcot.policy.tracks.network import ALONE, CONTESTS, TOGETHER, read
from rcot.policy.tracks.plan import EVENTS
from rcot.policy.tracks.scene import Array, Scene
from rcot.runtime.device import pick_dtype
from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress
from rcot.train.motion_model import MotionModel, Reader

logger = logging.getLogger(__name__)

SIZES = ((854, 480), (854, 480), (640, 480), (480, 854))
PAIRS = 6  # taken from each scene
BATCH = 192
LEARNING_RATE = 4e-3
WARM_UP = 100  # batches
HELD_OUT = 1500  # scripts at most, on which the sharpness is fitted
SUDDEN = [ALONE.index(name) for name in ("jumps", "falls", "lowers", "rises", "stops", "starts")]


class Filmed(NamedTuple):
    """A script, its scene, and for each track the actor that it follows."""

    script: Script
    scene: Scene
    actors: list[int]


class Examples(NamedTuple):
    """Each has a row for every stretch of a track, or of two."""

    inputs: Tensor
    outputs: Tensor
    times: Tensor  # of each output, where 0 is the stretch's start and 1 its end


def train_motion(seed: int = 0, scripts: int = 14_000, epochs: int = 11) -> MotionModel:
    """Train a model from nothing, on the CPU. The defaults made the one that comes with rcot.

    Args:
        seed: Decides the scripts, their faults and the first weights.
        scripts: How many to train on. Each takes about 30 kB of memory.
        epochs: How many times each is seen.

    >>> train_motion(seed=0, scripts=2000, epochs=4).save(Path("runs/motion.safetensors"))
    """
    if scripts < 10 or epochs < 1:
        raise InputError(f"training needs 10 scripts and 1 epoch, not {scripts} and {epochs}")
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    model = MotionModel()
    alone, together = examples(progress(draw(rng, scripts), "scripts", scripts), rng)
    fit(model.alone, alone, epochs)
    fit(model.together, together, epochs)
    calibrate(model, draw(rng, min(scripts, HELD_OUT)), rng)
    return model.requires_grad_(False)


def draw(rng: Generator, count: int) -> Iterator[Filmed]:
    """Random scripts with simulated tracks. Most are short, as most clips are."""
    drawn = 0
    while drawn < count:
        frames = round(between(rng, 8, rng.choice([30, 45, 120])))
        script = draw_script(rng, frames, SIZES[rng.integers(len(SIZES))])
        scene, actors = tracked(script, rng)
        if len(actors) > 1:
            drawn += 1
            yield Filmed(script, scene, actors)


def examples(films: Iterable[Filmed], rng: Generator) -> tuple[Examples, Examples]:
    """Those for `MotionModel.alone`, and those for `MotionModel.together`."""
    alone = []
    together = []
    for film in films:
        table = Table(film.scene)
        alone.append(_alone(film, table, rng))
        together.append(_together(film, table, rng))
    return _joined(alone), _joined(together)


def fit(reader: Reader, data: Examples, epochs: int) -> None:
    """Train the reader in place."""
    count = len(data.inputs)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(count).split(BATCH)]
    optimizer = torch.optim.AdamW(reader.parameters(), LEARNING_RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP, 1 - step / len(batches))
    )
    losses = []
    for batch in progress(batches, "training", unit="batch"):
        loss = loss_of(reader, Examples(*(values[batch].float() for values in data)))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(reader.parameters(), 1)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    logger.info("loss %.3f at first, %.3f at last", np.mean(losses[:10]), np.mean(losses[-50:]))


def loss_of(reader: Reader, batch: Examples) -> Tensor:
    """Cross-entropy for whether and when each step holds, and Huber's loss for the length."""
    in_bf16 = pick_dtype(torch.device("cpu")) == torch.bfloat16
    with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
        outputs, time_logits = reader(batch.inputs)
    outputs = outputs.float()
    degrees = batch.outputs[:, :-1]
    whether = binary_cross_entropy_with_logits(outputs[:, :-1], degrees)
    length = smooth_l1_loss(outputs[:, -1], batch.outputs[:, -1], beta=0.2)

    times = batch.times[:, :-1]
    is_timed = (degrees > 0.5) & (times >= 0) & (times <= 1)
    errors = torch.tensor(CLOCK, dtype=torch.float32) - times[is_timed][:, None]
    wanted = torch.softmax(-((errors / 0.04) ** 2), dim=-1)
    timed_logits = time_logits[:, :-1][is_timed].float()
    when = cross_entropy(timed_logits, wanted, reduction="sum") / times.numel()
    return whether + 0.08 * length + 0.12 * when


def calibrate(model: MotionModel, films: Iterable[Filmed], rng: Generator) -> None:
    """Fit the model's sharpness, by logistic regression on which of two tracks wins."""
    differences = defaultdict(list)  # for each contest: the measured ones, and the true logits
    for film in films:
        for name, measured, true in _contests(model, film, rng):
            differences[name].append(np.diff([measured, true]))

    for index, name in enumerate(CONTESTS):
        measured, true = np.hstack(differences[name])
        if name == "time":
            measured = np.arcsinh(measured)
        model.sharpness.data[index] = _slope(measured, expit(true))


def _contests(
    model: MotionModel, film: Filmed, rng: Generator
) -> Iterator[tuple[str, Array, Array]]:
    """Each is a name, the rivals' measured values, and their true ones."""
    script, scene, actors = film
    table = Table(scene)
    alone = _alone(film, table, rng)
    outputs, times = read(model.alone.as_arrays(), alone.inputs.float().numpy())

    present = script.present[actors]
    is_rival = np.array(actors) < script.lookalikes
    is_whole = is_rival & (table.last - table.first + 1 > 0.7 * present.sum(axis=1))
    attention = present * np.exp(LEANINGS[""] * np.linspace(0, 1, len(script)))
    standings = table.standings(outputs[:, -1], "", is_rival.astype(float))
    for name, values in truth.ranks(script).items():
        true = np.average(values[actors], axis=1, weights=attention)
        yield name, standings[name][is_whole], true[is_whole]

    duration = (table.last - table.first)[:, None]
    times = table.first[:, None] + duration * times
    true_times = table.first[:, None] + duration * alone.times.numpy()
    for column in SUDDEN:
        does = (alone.outputs[:, column].numpy() > 0.5) & (outputs[:, column] > 0)
        yield "time", times[does, column], 2 * true_times[does, column]

    together = _together(film, table, rng)
    gaps = read(model.together.as_arrays(), together.inputs.float().numpy())[0][:, -1]
    yield "gap", gaps, 10 * together.outputs[:, -1].numpy()


def _slope(differences: Array, chances: Array) -> float:
    """The factor that best turns the differences into the logits of the chances."""

    def loss(slope: float) -> float:
        logits = slope * differences
        return float(np.sum(np.logaddexp(0, logits) - chances * logits))

    return float(minimize_scalar(loss, bounds=(0, 100)).x)


def _alone(film: Filmed, table: Table, rng: Generator) -> Examples:
    """A track is labelled as its actor, even if it is a fragment that missed the event."""
    script, _, actors = film
    count = len(actors)
    is_rival = np.array(actors) < script.lookalikes
    weights = np.where(is_rival, rng.uniform(0.5, 1.5, count).clip(max=1), rng.uniform(0, 0.2))
    inputs = table.alone(np.arange(count), table.first, table.last, weights)

    events = truth.events(script)
    outputs = np.column_stack([*(events[name].degrees for name in EVENTS), truth.distances(script)])
    times = np.column_stack([*(events[name].times for name in EVENTS), np.zeros(len(outputs))])
    outputs = outputs[actors]
    # Scripts have no doors, but a real track that begins in mid-frame may have come out of one.
    for name, unseen in (("enters", table.first), ("exits", len(script) - 1 - table.last)):
        column = ALONE.index(name)
        outputs[:, column] = np.maximum(outputs[:, column], 0.4 * (unseen > len(script) / 6))
    return _packed(inputs, outputs, times[actors], table.first, table.last)


def _together(film: Filmed, table: Table, rng: Generator) -> Examples:
    """Some of the scene's pairs of tracks. Near ones are favoured, as more happens to them."""
    script = film.script
    actors = np.array(film.actors)
    first = np.maximum.outer(table.first, table.first)
    last = np.minimum.outer(table.last, table.last)
    ones, others = np.nonzero((first <= last) & (actors[:, None] != actors))
    gaps = truth.gaps(script)
    chosen = np.argsort(gaps[actors[ones], actors[others]] + rng.normal(0, 2, len(ones)))[:PAIRS]
    pairs = (ones[chosen], others[chosen])
    inputs = table.together(*pairs, first[pairs], last[pairs])

    relations = truth.relations(script)
    outputs = np.dstack([*(relations[name].degrees for name in TOGETHER[:-1]), gaps])
    times = np.dstack([*(relations[name].times for name in TOGETHER[:-1]), np.zeros_like(gaps)])
    rows = (actors[pairs[0]], actors[pairs[1]])
    return _packed(inputs, outputs[rows], times[rows], first[pairs], last[pairs])


def _packed(inputs: Array, outputs: Array, times: Array, first: Indices, last: Indices) -> Examples:
    shares = (times - first[:, None]) / np.maximum(last - first, 1)[:, None]
    return Examples(
        torch.tensor(inputs).half(), torch.tensor(outputs).float(), torch.tensor(shares).float()
    )


def _joined(parts: list[Examples]) -> Examples:
    return Examples(*map(torch.cat, zip(*parts, strict=True)))
