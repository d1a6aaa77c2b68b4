"""`Jobs` and `AgentStudy`, as tables of variants. The notebooks now hold those tables."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rcot._compat.scores import Row, as_row, measure
from rcot._compat.training import STEPS, as_model
from rcot.data.example import spread
from rcot.data.faults import usable
from rcot.pipeline.results import Results
from rcot.pipeline.splits import labelled, read_split
from rcot.pipeline.variants import Variant, run_variants
from rcot.recipes.agent_rvos import AgentLoop
from rcot.recipes.rcot_seg.ablations import KTP, TVR, TwoModels, middle_frame, true_boxes
from rcot.runtime.config import Profile, Training
from rcot.runtime.io import read_lines, write_json, write_lines, write_text
from rcot.trace import Trace
from rcot.tracking import track

FILE, SECONDS = "ablations.json", "seconds.txt"
CLAIMS = {
    "no_aks": ("AKS helps", "paper"),
    "separate_models": ("one model beats two", "paper"),
    "answer_only": ("reasoning helps", "paper"),
    "middle_frame": ("the keyframe matters", "rcot"),
    "no_hungarian": ("Hungarian matching helps", "rcot"),
    "sft": ("GRPO adds to SFT", "rcot"),
    "sft_longer": ("GRPO beats more SFT", "rcot"),
    "base": ("training helps", "rcot"),
}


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
        steps: Sequence[Any] = STEPS,
    ) -> Path:
        if not ((folder := self.folder / name) / SECONDS).exists():
            started, inputs = time.perf_counter(), (self.params, settings, self.data, self.cot)
            as_model(*inputs, start, seed, reasoning, steps).train(folder)
            write_text(folder / SECONDS, f"{time.perf_counter() - started:.0f}\n")
        return folder

    def both(
        self, name: str, seed: int = 0, reasoning: bool = True, steps: Sequence[Any] = STEPS
    ) -> Path:
        sft = self.train(f"{name}-sft", self.base, self.params.sft, seed, reasoning, steps)
        return self.train(name, sft, self.params.grpo, seed, reasoning, steps)

    def reason(self, name: str, model: str | Path, grounder: Path | None = None) -> None:
        self._run({name: Variant(model, grounder, wrap=TwoModels) if grounder else model})

    def test(self) -> list[Any]:
        return _test(self.params, self.data, self.params.ablations.expressions)

    def traces(self, name: str) -> list[Trace]:
        return read_lines(self.folder / "traces" / f"{name}.jsonl", Trace)

    def seed(self, seed: int) -> None:
        self._run(self._seed(seed))

    def answer_only(self) -> None:
        self._run(self._trained("answer_only"))

    def separate_models(self) -> None:
        self._run(self._trained("separate_models"))

    def no_hungarian(self) -> None:
        self._run(self._trained("no_hungarian"))

    def sft_longer(self) -> None:
        self._run(self._trained("sft_longer"))

    def untrained(self) -> None:
        self._run(self._untrained())

    def track(
        self, indices: Sequence[int], traces: Mapping[str, Sequence[Trace]]
    ) -> dict[str, list[Row]]:
        test, tracker = self.test(), self.params.eval.tracker

        def row(index: int, trace: Trace) -> Row:
            video, quality = test[index].open(), tracker.quality
            masks = track(video, prompts=trace.prompts, quality=quality, tracker=tracker.model)
            return measure(test[index], trace, masks)

        return {name: list(map(row, indices, each)) for name, each in traces.items()}

    def _seed(self, seed: int) -> dict[str, Any]:
        full = self.both(f"seed-{seed}", seed)
        return {f"full-{seed}": full, f"sft-{seed}": self.folder / f"seed-{seed}-sft"}

    def _trained(self, name: str) -> dict[str, Any]:
        if name == "answer_only":
            return {name: self.both(name, reasoning=False)}
        if name == "separate_models":
            models = self.both("tvr", steps=TVR), self.both("ktp", steps=KTP)
            return {name: Variant(*models, wrap=TwoModels)}
        if name == "no_hungarian":
            return {name: self.train(name, self.sft, self.params.grpo.but(hungarian=False))}
        longer = self.params.sft.but(steps=self.params.ablations.control_steps)
        return {name: self.train(name, self.sft, longer, seed=1000)}

    def _untrained(self) -> dict[str, Any]:
        sweep = self.params.ablations.max_rounds
        return {
            "full": self.grpo,
            "no_aks": Variant(self.grpo, max_rounds=0),
            "middle_frame": Variant(self.grpo, method=middle_frame),
            "sft": self.sft,
            "base": self.base,
            "oracle": Variant(self.grpo, from_truth=true_boxes),
        } | {f"rounds-{n}": Variant(self.grpo, max_rounds=n) for n in sweep}

    def _run(self, table: Mapping[str, Any]) -> Results:
        results = _compare(self.params, self.folder, table, self.test())
        for name in table:
            write_lines(self.folder / "traces" / f"{name}.jsonl", results.traces(name))
        return results


def run_ablations(jobs: Jobs) -> None:
    settings, table = jobs.params.ablations, jobs._untrained()
    for name in ("separate_models", "answer_only", "no_hungarian", "sft_longer"):
        table |= jobs._trained(name)
    for seed in range(1, settings.seeds):
        table |= jobs._seed(seed)
    results, seeds = jobs._run(table), {}
    variants = {name: results.summary(name) for name in ("full", *CLAIMS, "oracle")}
    for name, (claim, whose) in CLAIMS.items():
        variants[name] |= {"claim": claim, "claimed_by": whose} | results.gain("full", name)
    for seed in range(settings.seeds):
        pair = {name: name + f"-{seed}" * bool(seed) for name in ("sft", "full")}
        scores = {name: results.summary(run)["box_iou"] for name, run in pair.items()}
        seeds[jobs.params.seed + seed] = scores | results.gain(pair["full"], pair["sft"], "box_iou")
    sweep = {n: results.summary(f"rounds-{n}", "box_iou") for n in settings.max_rounds}
    write_json(jobs.folder / FILE, {"variants": variants, "max_rounds": sweep, "seeds": seeds})


def training_seconds(jobs: Jobs) -> dict[str, int]:
    paths = sorted(jobs.folder.glob(f"*/{SECONDS}"))
    return {path.parent.name: int(path.read_text()) for path in paths}


def run_transfer(jobs: Jobs) -> None:
    ideas = jobs.params.transfer
    assert ideas
    plain = jobs.params.grpo.but(steps=ideas.steps, semantic=None, weights=None)
    settings = {
        "grpo": plain,
        "token_weights": plain.but(weights=ideas.weights),
        "semantic_reward": plain.but(semantic=ideas.semantic),
    }
    table = {name: jobs.train(name, jobs.sft, each) for name, each in settings.items()}
    results = jobs._run(table | {"sft": jobs.sft})
    write_json(jobs.folder / FILE, {"variants": results.table(over="grpo")})


@dataclass(frozen=True)
class AgentStudy:
    params: Profile
    data: Path
    model: Path
    folder: Path

    def run(self) -> None:
        assert self.params.agent
        results = self._run(_test(self.params, self.data, self.params.agent.expressions))
        table = results.table()
        for name in results.names[1:]:
            pair = (name, "rcot_seg") if name.startswith("rcot_seg_") else ("full", name)
            table[name] |= {"gain_of": " over ".join(pair)} | results.gain(*pair)
        write_json(self.folder / FILE, {"variants": table})

    def video(self, number: int, expressions: Sequence[Any]) -> dict[str, list[Row]]:
        results = self._run(expressions)
        return {name: list(map(as_row, results.rows(name))) for name in results.names}

    def _run(self, test: Sequence[Any]) -> Results:
        assert self.params.agent
        full, plain = AgentLoop(anchors=self.params.agent.anchors), AgentLoop(False, 1, 0, False)
        loops = {
            "full": full,
            "no_presence": replace(full, presence=False),
            "no_coarse_track": replace(plain, presence=True),
            "no_anchor_rule": replace(full, screening=False),
            "one_anchor": replace(full, anchors=1),
            "no_propagation": replace(full, propagation=False),
            "no_critic": replace(full, critic_rounds=0),
            "no_planner": replace(full, planner=False),
            "rcot_seg": plain,
            "rcot_seg_presence": replace(plain, presence=True),
            "rcot_seg_anchors": replace(plain, anchors=full.anchors),
            "rcot_seg_both": replace(plain, presence=True, anchors=full.anchors),
        }
        table = {name: Variant(self.model, method=loop) for name, loop in loops.items()}
        return _compare(self.params, self.folder, table, test)


def _test(params: Profile, shapes: Path, count: int | None) -> list[Any]:
    known = [e for e in read_split(params.data, "test", shapes) if e.has_truth]
    return usable(list(map(labelled, spread(known, count))))


def _compare(
    params: Profile, folder: Path, table: Mapping[str, Any], test: Sequence[Any]
) -> Results:
    tracker, processes = params.eval.tracker, params.ablations.workers
    options = {"tracker": tracker.model, "quality": tracker.quality, "frames": params.view.frames}
    options |= {"max_rounds": params.eval.max_rounds, "processes": processes}
    return run_variants(folder, table, test, **options)  # type: ignore[arg-type]
