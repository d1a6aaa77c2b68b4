"""A profile's experiments with questions: training each variant of a recipe, and testing it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from rcot.cot import curation
from rcot.data.qa import read_captioned
from rcot.data.question import Clip, Question, unreadable
from rcot.data.shapes.captions import true_segments
from rcot.data.splits import read_question_split, spread
from rcot.files import read_lines, write_json, write_lines
from rcot.launch import in_processes
from rcot.metrics.intervals import bootstrap, paired
from rcot.params import Profile, Qa, Rl, Semantic, Training, Weights
from rcot.policy import load_vlm, prompts
from rcot.qa import scoring
from rcot.qa.asking import answer_all
from rcot.qa.evaluation import last_reply
from rcot.recipes import RECIPES
from rcot.study.workers import workers
from rcot.trace import LETTERS, Trace
from rcot.train.history import FILE as HISTORY
from rcot.train.history import History

FILE, TRACES = "ablations.json", "traces.jsonl"


@dataclass(frozen=True)
class Model:
    """One stage of training, which starts from the `start` of that name, or from the base."""

    recipe: str
    settings: Rl | Training
    start: str | None = None
    drafts: bool = False  # SFT on the traces as they were before revision
    semantic: Semantic | None = None
    weights: Weights | None = None


@dataclass(frozen=True)
class Trial:
    """One row of a table: a model (None is the base), asked in a recipe's form.

    `spans` and `captions` hand it the truth, which only Video-Thinker's hint experiment does.
    """

    model: str | None
    recipe: str
    frames: int | None = None
    spans: bool = False
    captions: bool = False


@dataclass(frozen=True)
class Study:
    """Each model and each trial keeps its result in the folder, and is not done twice."""

    params: Profile
    data: Path
    base: str
    folder: Path
    models: dict[str, Model]
    trials: dict[str, Trial]

    @property
    def qa(self) -> Qa:
        assert self.params.qa
        return self.params.qa

    def split(self, name: str) -> list[Question]:
        return read_question_split(self.qa.data, name, self.data)

    def roles(self, *specs: str) -> list[curation.Role | None]:
        """`base` stands for the model that training starts from."""
        named = [self.base if spec == "base" else spec for spec in specs]
        return curation.load_roles(named, self.qa.view.frames)

    def captioned(self) -> list[Clip]:
        """Video-Thinker's caption-labelled sources: datasets, or so many of the drawn videos."""
        given = self.params.video_thinker.captioned if self.params.video_thinker else 0
        if not isinstance(given, int):
            found = ((read_captioned(s.dataset, s.root, s.split), s.limit) for s in given)
            return [clip for clips, limit in found for clip in spread(clips, limit)]
        drawn = {q.video: (q, q.scene) for q in self.split("train") if q.scene}
        return [
            Clip(dataset=q.dataset, video=v, source=q.source, scene=s, segments=true_segments(s))
            for v, (q, s) in list(drawn.items())[:given]
        ]

    def records(self) -> list[tuple[Question, curation.Record]]:
        return curation.read_records(
            self.folder / TRACES, [*self.split("train"), *self.captioned()]
        )

    def run(self) -> None:
        """Write `FILE`."""
        with workers(self.params.ablations.workers) as finish:
            finish([partial(self.train, name) for name in self.models], "models trained")
            finish([partial(self.answer, name) for name in self.trials], "variants tested")
        rows = {name: self.rows(name) for name in self.trials}
        rows["majority"] = majority(self.split("train"), self.split("test"))
        variants = {name: figures(own, rows["full"]) for name, own in rows.items()}
        for name, trial in self.trials.items():
            variants[name]["sequences"] = self.sequences(trial.model)
        write_json(self.folder / FILE, {"variants": variants})

    def train(self, name: str | None) -> str:
        """The model's folder."""
        if name is None:
            return self.base
        start, folder = self.train(self.models[name].start), self.folder / name
        with FileLock(self.folder / f".{name}.lock"):
            if not (folder / HISTORY).exists():  # which is saved last
                count = self.params.compute.processes
                in_processes(count, _train, study=self, name=name, start=start)
        return str(folder)

    def answer(self, name: str) -> None:
        if not (path := self.folder / "answers" / f"{name}.jsonl").exists():
            trial, usual = self.trials[name], self.qa.test_frames or self.qa.view.frames
            frames, recipe = usual if trial.frames is None else trial.frames, RECIPES[trial.recipe]
            tasks = [
                recipe.task(q, frames, prompts.hint(q.segments, trial.spans, trial.captions))
                for q in self.split("test")
            ]
            policy = load_vlm(self.train(trial.model))
            traces = answer_all(policy, tasks, recipe, self.qa.test_batch)
            write_lines(path, traces)

    def traces(self, name: str) -> list[Trace]:
        return read_lines(self.folder / "answers" / f"{name}.jsonl", Trace)

    def rows(self, name: str) -> list[scoring.Row]:
        return list(map(scoring.measure, self.split("test"), map(last_reply, self.traces(name))))

    def history(self, name: str) -> History:
        return History.load(self.folder / name)

    def sequences(self, name: str | None) -> int:
        """The samples and rollouts that the model was trained on, since the base."""
        if name is None:
            return 0
        own = self.models[name].settings
        count = own.steps * own.batch_size * own.accumulation * getattr(own, "rollouts", 1)
        return count + self.sequences(self.models[name].start)


def majority(train: Sequence[Question], test: Sequence[Question]) -> list[scoring.Row]:
    """No model and no video: the answer that was most often right for that kind of question."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for q in train:
        counts[q.kind][q.answer] += 1
        if q.options:
            counts[q.kind][q.options[LETTERS.index(q.answer)]] += 1

    def guess(q: Question) -> str:
        seen = counts[q.kind]
        ranked = [((seen[text], seen[a]), a) for a, text in zip(LETTERS, q.options, strict=False)]
        return max(ranked)[1] if ranked else max(seen, key=seen.__getitem__, default="")

    return [scoring.measure(question, guess(question)) for question in test]


def figures(rows: Sequence[scoring.Row], full: Sequence[scoring.Row]) -> dict[str, Any]:
    """A variant's figures, and what `full` gains over it on the same questions."""
    summary, videos = scoring.summarise(rows), [row["video"] for row in rows]
    result: dict[str, Any] = {k: round(v, 4) for k, v in summary.items() if not isinstance(v, dict)}
    result["interval"] = list(bootstrap([row["accuracy"] for row in rows], videos))
    if rows is not full:
        result |= compare(full, rows)
    return result | {"kinds": {k: round(v["accuracy"], 4) for k, v in summary["kinds"].items()}}


def compare(rows: Sequence[scoring.Row], other: Sequence[scoring.Row]) -> dict[str, Any]:
    """By how much `rows` beat `other` on the same questions, and whether that is clear."""
    gains = [a["accuracy"] - b["accuracy"] for a, b in zip(rows, other, strict=True)]
    return paired(gains, [row["video"] for row in rows])


def _train(study: Study, name: str, start: str) -> None:
    model, params = study.models[name], study.params
    recipe = replace(RECIPES[model.recipe], semantic=model.semantic, weights=model.weights)
    common: Mapping[str, Any] = {"seed": params.seed, "compute": params.compute}
    folder, view = study.folder / name, study.qa.view
    if not isinstance(model.settings, Rl):
        traces = curation.kept(study.records(), model.drafts)
        recipe.sft(start, traces, folder, model.settings, view, **common)
    else:
        broken = unreadable(questions := study.split("train"))
        for cause in broken.values():
            print(f"skipped: {cause}", flush=True)
        questions = [question for question in questions if question.source not in broken]
        recipe.grpo(start, questions, folder, model.settings, view, **common)
