"""Training and scoring every variant, and saying what each comparison shows."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from rcot.errors import InputError
from rcot.files import write_json
from rcot.metrics.intervals import bootstrap, paired
from rcot.study.jobs import SECONDS, Jobs
from rcot.study.measures import Row, measure_reasoning, summarise
from rcot.study.workers import workers

FILE = "ablations.json"
# What it would show if `full` beat the variant, and whose claim that is.
CLAIMS = {
    "full": None,
    "no_aks": ("AKS helps", "paper"),
    "separate_models": ("one model beats two", "paper"),
    "answer_only": ("reasoning helps", "paper"),
    "middle_frame": ("the keyframe matters", "rcot"),
    "no_hungarian": ("Hungarian matching helps", "rcot"),
    "sft": ("GRPO adds to SFT", "rcot"),
    "sft_longer": ("GRPO beats more SFT", "rcot"),
    "base": ("training helps", "rcot"),
    "oracle": None,
}


def run_ablations(jobs: Jobs) -> None:
    """Write `FILE` in the jobs' folder."""
    settings, test = jobs.params.ablations, jobs.test()
    if not test:
        raise InputError("the ablations need a test set that has masks")
    work: list[Callable[[], Any]] = [partial(jobs.seed, seed) for seed in range(1, settings.seeds)]
    work += [jobs.answer_only, jobs.separate_models, jobs.no_hungarian, jobs.sft_longer]
    jobs.folder.mkdir(parents=True, exist_ok=True)
    with workers(settings.workers) as finish:
        finish([*work, jobs.untrained], "trained and asked")
        rows = track_all(jobs, list(CLAIMS), finish)

    def boxes(name: str) -> list[Row]:
        return list(map(measure_reasoning, test, jobs.traces(name)))

    suffixes = ["", *(f"-{seed}" for seed in range(1, settings.seeds))]
    pairs = [(boxes(f"full{suffix}"), boxes(f"sft{suffix}")) for suffix in suffixes]
    result = {
        "variants": {name: _variant(name, own, rows["full"]) for name, own in rows.items()},
        "max_rounds": {n: figures(boxes(f"rounds-{n}"), "box_iou") for n in settings.max_rounds},
        "seeds": {
            jobs.params.seed + n: {
                "sft": summarise(sft)["box_iou"],
                "full": summarise(full)["box_iou"],
            }
            | compare(full, sft, "box_iou")
            for n, (full, sft) in enumerate(pairs)
        },
    }
    write_json(jobs.folder / FILE, result)


def track_all(
    jobs: Jobs, names: Sequence[str], finish: Callable[..., list[Any]]
) -> dict[str, list[Row]]:
    """Each variant's rows, once it has reasoned about every test expression."""
    test, traces, work = jobs.test(), {name: jobs.traces(name) for name in names}, []
    for _, group in groupby(range(len(test)), lambda i: (test[i].dataset, test[i].video)):
        own = list(group)
        work.append(partial(jobs.track, own, {k: [t[i] for i in own] for k, t in traces.items()}))
    parts = finish(work, "videos tracked")
    return {name: [row for part in parts for row in part[name]] for name in names}


def training_seconds(jobs: Jobs) -> dict[str, int]:
    """For each model that the ablations trained; of its last stretch, if it was resumed."""
    return {
        path.parent.name: int(path.read_text()) for path in sorted(jobs.folder.glob(f"*/{SECONDS}"))
    }


def compare(rows: Sequence[Row], other: Sequence[Row], figure: str) -> dict[str, Any]:
    """By how much `rows` beat `other` on the same expressions, and whether that is clear."""
    gains = [getattr(a, figure) - getattr(b, figure) for a, b in zip(rows, other, strict=True)]
    return paired(gains, [row.video for row in rows])


def _variant(name: str, rows: Sequence[Row], full: Sequence[Row]) -> dict[str, Any]:
    found = figures(rows, "JF")
    if claim := CLAIMS[name]:
        found |= {"claim": claim[0], "claimed_by": claim[1]} | compare(full, rows, "JF")
    return found


def figures(rows: Sequence[Row], figure: str) -> dict[str, Any]:
    interval = bootstrap([getattr(row, figure) for row in rows], [row.video for row in rows])
    return {**summarise(rows), "interval": list(interval)}
