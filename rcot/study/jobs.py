"""The ablations' units of work. Each keeps its result in a folder, and is not done twice."""

import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from rcot.checking import usable
from rcot.data.expression import Expression
from rcot.data.real import RealExpression
from rcot.data.splits import read_split, spread
from rcot.files import read_lines, write_lines, write_text
from rcot.masks import Masks
from rcot.params import Profile, Training
from rcot.study import training
from rcot.study.measures import Row, measure
from rcot.study.variants import Variant, oracle
from rcot.trace import Step, Trace
from rcot.tracking import load_tracker
from rcot.tracking.reuse import encode_once

TVR, KTP = training.STEPS[:3], training.STEPS[3:]
CONTROL = 1000  # added to the seed, so that the longer SFT does not repeat the first one's order
SECONDS = "seconds.txt"  # in a model's folder: how long it trained; it also marks it as finished


@dataclass(frozen=True)
class Jobs:
    params: Profile
    data: Path
    cot: Path
    base: str
    sft: Path
    grpo: Path
    folder: Path

    def train(
        self,
        name: str,
        start: str | Path,
        settings: Training,
        seed: int = 0,
        reasoning: bool = True,
        steps: tuple[Step, ...] = training.STEPS,
    ) -> Path:
        """SFT or GRPO, as the settings are."""
        folder = self.folder / name
        with FileLock(self.folder / f".{name}.lock"):
            if not (folder / SECONDS).exists():
                started = time.perf_counter()
                inputs = (self.params, settings, self.data, self.cot, start, folder)
                training.train(*inputs, seed=seed, reasoning=reasoning, steps=steps)
                write_text(folder / SECONDS, f"{time.perf_counter() - started:.0f}\n")
        return folder

    def both(
        self,
        name: str,
        seed: int = 0,
        reasoning: bool = True,
        steps: tuple[Step, ...] = training.STEPS,
    ) -> Path:
        sft = self.train(f"{name}-sft", self.base, self.params.sft, seed, reasoning, steps)
        return self.train(name, sft, self.params.grpo, seed, reasoning, steps)

    def reason(self, name: str, model: str | Path, grounder: Path | None = None) -> None:
        if not self._traces(name).exists():
            policy = Variant(model, self.params.view.frames, grounder)
            self._save(name, policy.run(self.test(), self.params.eval.max_rounds))

    def test(self) -> list[Expression]:
        return _test(self)

    def traces(self, name: str) -> list[Trace]:
        return read_lines(self._traces(name), Trace)

    # One method for each job.

    def seed(self, seed: int) -> None:
        self.reason(f"full-{seed}", self.both(f"seed-{seed}", seed))
        self.reason(f"sft-{seed}", self.folder / f"seed-{seed}-sft")

    def answer_only(self) -> None:
        self.reason("answer_only", self.both("answer_only", reasoning=False))

    def separate_models(self) -> None:
        self.reason("separate_models", self.both("tvr", steps=TVR), self.both("ktp", steps=KTP))

    def no_hungarian(self) -> None:
        settings = self.params.grpo.but(hungarian=False)
        self.reason("no_hungarian", self.train("no_hungarian", self.sft, settings))

    def sft_longer(self) -> None:
        settings = self.params.sft.but(steps=self.params.ablations.control_steps)
        self.reason("sft_longer", self.train("sft_longer", self.sft, settings, seed=CONTROL))

    def untrained(self) -> None:
        """The variants that need no training of their own."""
        self.reason("base", self.base)
        self.reason("sft", self.sft)
        if not self._traces("full").exists():
            test, policy = self.test(), Variant(self.grpo, self.params.view.frames)
            for rounds in self.params.ablations.max_rounds:
                self._save(f"rounds-{rounds}", policy.run(test, rounds))
            self._save("oracle", [oracle(expression) for expression in test])
            self._save("no_aks", policy.run(test, 0))
            self._save("middle_frame", policy.run_on_middle_frame(test))
            self._save("full", policy.run(test, self.params.eval.max_rounds))

    def track(
        self, indices: Sequence[int], traces: Mapping[str, Sequence[Trace]]
    ) -> dict[str, list[Row]]:
        """Each variant's rows for these test expressions, which share a video.

        A frame is encoded once, and a prompt tracked once.
        """
        path = self.folder / "rows" / f"{indices[0]}.jsonl"
        expressions = [self.test()[index] for index in indices]
        if not path.exists():
            settings, clip = self.params.eval.tracker, expressions[0].open()
            tracker, rows = load_tracker(settings.model, settings.quality), []
            tracks: dict[object, Masks] = {(): Masks(clip)}
            pairs = (pair for own in traces.values() for pair in zip(expressions, own, strict=True))
            with encode_once(clip):
                for expression, trace in pairs:
                    targets = trace.grounding.targets if trace.grounding else ()
                    key = tuple((trace.keyframe, target.box, target.point) for target in targets)
                    if key not in tracks and trace.keyframe is not None:
                        prompts = {trace.keyframe: dict(enumerate(targets, 1))}
                        tracks[key] = tracker.track(clip, prompts)
                    rows.append(measure(expression, trace, tracks[key]))
            write_lines(path, rows)
        saved = iter(read_lines(path, Row))
        return {name: [next(saved) for _ in expressions] for name in traces}

    def _traces(self, name: str) -> Path:
        return self.folder / "traces" / f"{name}.jsonl"

    def _save(self, name: str, traces: Sequence[Trace]) -> None:
        write_lines(self._traces(name), traces)


@functools.lru_cache(maxsize=1)
def _test(jobs: Jobs) -> list[Expression]:
    """Read once in each worker: a benchmark's masks may be a gigabyte of JSON."""
    found = [e for e in read_split(jobs.params.data, "test", jobs.data) if e.has_truth]
    chosen = spread(found, jobs.params.ablations.expressions)
    return usable([e.only_labelled() if isinstance(e, RealExpression) else e for e in chosen])
