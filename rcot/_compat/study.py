"""`Study` and the plans of `rcot.study.papers`, as tables of variants."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rcot import Variant, run_variants
from rcot.data.question import Clip, Question, readable
from rcot.eval.registry import QUESTIONS
from rcot.metrics.intervals import bootstrap, paired
from rcot.pipeline import model
from rcot.pipeline.results import Results
from rcot.pipeline.splits import read_split, sources
from rcot.recipes import RECIPES, baselines, curation
from rcot.recipes.video_thinker import captioned_clips
from rcot.runtime.config import (
    Profile,
    Qa,
    Rl,
    Sdrl,
    Semantic,
    Training,
    VideoRft,
    VideoThinker,
    Weights,
)
from rcot.runtime.io import read_lines, write_json, write_lines
from rcot.trace import Trace
from rcot.train.history import FILE as HISTORY
from rcot.train.history import History

FILE, TRACES = "ablations.json", "traces.jsonl"


@dataclass(frozen=True)
class Model:
    recipe: str
    settings: Rl | Training
    start: str | None = None
    drafts: bool = False
    semantic: Semantic | None = None
    weights: Weights | None = None


@dataclass(frozen=True)
class Trial:
    model: str | None
    recipe: str
    frames: int | None = None
    spans: bool = False
    captions: bool = False


Plan = tuple[dict[str, Model], dict[str, Trial]]


@dataclass(frozen=True)
class Study:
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
        return read_split(self.qa.data, name, self.data, questions=True)

    def roles(self, *specs: str) -> list[curation.Role | None]:
        named = [self.base if spec == "base" else spec for spec in specs]
        return curation.load_roles(named, self.qa.view.frames)

    def captioned(self) -> list[Clip]:
        given = self.params.video_thinker.captioned if self.params.video_thinker else 0
        return captioned_clips(given, self.split("train"))

    def records(self) -> list[tuple[Question, curation.Record]]:
        return curation.read_records(
            self.folder / TRACES, [*self.split("train"), *self.captioned()]
        )

    def run(self) -> None:
        for name in self.models:
            self.train(name)
        majority = Variant(self.base, from_truth=baselines.majority(self.split("train")))
        table = self._run(self.trials, {"majority": majority}).table(of="full")
        for name, trial in self.trials.items():
            table[name]["sequences"] = self.sequences(trial.model)
        write_json(self.folder / FILE, {"variants": table})

    def train(self, name: str | None) -> str:
        if name is None:
            return self.base
        plan, folder, params = self.models[name], self.folder / name, self.params
        if not (folder / HISTORY).exists():
            recipe = RECIPES[plan.recipe].but(semantic=plan.semantic, weights=plan.weights)
            data: list[Any] = readable(self.split("train"))
            if not isinstance(plan.settings, Rl):
                data = curation.kept(self.records(), plan.drafts)
            mix = {s.label: s.weight for s in sources(self.qa.data, "train", self.data, True)}
            inputs = (recipe, plan.settings, data, self.train(plan.start), self.qa.view)
            model.Model(*inputs, params.seed, mix, compute=params.compute).train(folder)
        return str(folder)

    def answer(self, name: str) -> None:
        self._run([name], {})

    def traces(self, name: str) -> list[Trace]:
        return read_lines(self.folder / "answers" / f"{name}.jsonl", Trace)

    def rows(self, name: str) -> list[dict[str, Any]]:
        return list(map(QUESTIONS.measure, self.split("test"), self.traces(name)))

    def history(self, name: str) -> History:
        return History.load(self.folder / name)

    def sequences(self, name: str | None) -> int:
        if name is None:
            return 0
        return self.models[name].settings.sequences + self.sequences(self.models[name].start)

    def _run(self, names: Iterable[str], more: dict[str, Variant]) -> Results:
        table = {}
        for name in names:
            trial = self.trials[name]
            table[name] = Variant(
                self.train(trial.model),
                from_truth=baselines.true_hints(trial.spans, trial.captions),
                recipe=trial.recipe,
                frames=trial.frames or self.qa.test_frames or self.qa.view.frames,
                method=baselines.no_video if trial.frames == 0 else None,
            )
        test, batch = self.split("test"), self.qa.test_batch
        results = run_variants(self.folder, table | more, test, batch=batch)
        for name in table:
            write_lines(self.folder / "answers" / f"{name}.jsonl", results.traces(name))
        return results


def videorft(settings: VideoRft) -> Plan:
    sft = Model("videorft", settings.sft)
    full = Model("videorft", settings.grpo, "sft", semantic=settings.semantic)
    models = {
        "sft": sft,
        "unrevised-sft": replace(sft, drafts=True),
        "full": full,
        "unrevised": replace(full, start="unrevised-sft"),
        "no_semantic": replace(full, semantic=None),
    }
    return models, _trials("videorft", "no_semantic", "unrevised", "sft")


def video_thinker(settings: VideoThinker) -> Plan:
    recipe = "video-thinker"
    models = {"sft": Model(recipe, settings.sft), "full": Model(recipe, settings.grpo, "sft")}
    frames = {f"frames_{count}": Trial("full", recipe, count) for count in settings.frames}
    # The paper gives these hints to a model that was not trained to find them itself.
    hints = {
        "no_hints": Trial(None, "grpo"),
        "true_spans": Trial(None, "grpo", spans=True),
        "true_captions": Trial(None, "grpo", captions=True),
        "true_both": Trial(None, "grpo", spans=True, captions=True),
    }
    return models, _trials(recipe, "sft") | frames | hints


def sdrl(settings: Sdrl) -> Plan:
    own = settings.weights
    supervised = own.but(cvk="supervised", dvr="off")
    weights = {
        "full": own,
        "dvr_by_kl": own.but(dvr_by="kl"),
        "cvk_self": own.but(cvk="self", dvr="off"),
        "cvk_both_dynamic": supervised.but(dvr="dynamic"),
        "cvk_both_static": supervised.but(dvr="static"),
        "cvk_both": supervised,
        "cvk_bleu": supervised.but(bleu_share=1),
        "cvk_sbert": supervised.but(bleu_share=0),
        "no_weights": None,
    }
    models = {name: Model("sdrl", settings.grpo, weights=each) for name, each in weights.items()}
    plain = {"grpo": Model("grpo", settings.grpo)}
    return models | plain, _trials("sdrl", *models) | {"grpo": Trial("grpo", "grpo")}


def _trials(recipe: str, *models: str) -> dict[str, Trial]:
    own = {name: Trial(name, recipe) for name in ("full", *models)}
    return own | {"base": Trial(None, recipe), "no_video": Trial("full", recipe, frames=0)}


def side_by_side(studies: Mapping[str, Study]) -> dict[str, Any]:
    named = {"base": (studies["videorft"], "base"), "grpo": (studies["sdrl"], "grpo")}
    named |= {name: (study, "full") for name, study in studies.items()}
    plain, table = studies["sdrl"].rows("grpo"), {}
    for name, (study, trial) in named.items():
        summary = QUESTIONS.summarise(rows := study.rows(trial))
        scores, videos = [row["accuracy"] for row in rows], [row["video"] for row in rows]
        table[name] = {k: round(v, 4) for k, v in summary.items() if isinstance(v, int | float)} | {
            "interval": list(bootstrap(scores, videos)),
            "kinds": {kind: round(each["accuracy"], 4) for kind, each in summary["kinds"].items()},
            "sequences": study.sequences(study.trials[trial].model),
        }
        if name != "grpo":
            gains = [score - row["accuracy"] for score, row in zip(scores, plain, strict=True)]
            table[name] |= paired(gains, videos)
    return table
