"""The question-answering papers' ideas tried on RCoT-Seg, by its GRPO settings alone."""

from functools import partial

from rcot.files import write_json
from rcot.params import Grpo
from rcot.study.ablations import FILE, compare, figures, track_all
from rcot.study.jobs import Jobs
from rcot.study.workers import workers


def run_transfer(jobs: Jobs) -> None:
    """Write `FILE`. Each variant's gain is over `grpo`, which trains for as many steps."""
    own = jobs.params.transfer
    assert own
    plain = jobs.params.grpo.but(steps=own.steps, semantic=None, weights=None)
    settings = {
        "grpo": plain,
        "token_weights": plain.but(weights=own.weights),
        "semantic_reward": plain.but(semantic=own.semantic),
    }
    work = [partial(_train, jobs, *pair) for pair in settings.items()]
    with workers(jobs.params.ablations.workers) as finish:
        finish([*work, partial(jobs.reason, "sft", jobs.sft)], "trained and asked")
        rows = track_all(jobs, [*settings, "sft"], finish)
    table = {
        name: figures(each, "JF") | (compare(each, rows["grpo"], "JF") if name != "grpo" else {})
        for name, each in rows.items()
    }
    write_json(jobs.folder / FILE, {"variants": table})


def _train(jobs: Jobs, name: str, settings: Grpo) -> None:
    jobs.reason(name, jobs.train(name, jobs.sft, settings))
