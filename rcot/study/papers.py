"""Each question-answering paper's ablations: the models to train, and the rows of its table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rcot.params import Sdrl, VideoRft, VideoThinker
from rcot.study.questions import Model, Study, Trial, compare, figures

Plan = tuple[dict[str, Model], dict[str, Trial]]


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
    """Each recipe's `full` model beside plain GRPO, with what it gains over that."""
    sdrl = studies["sdrl"]
    named = {"base": (studies["videorft"], "base"), "grpo": (sdrl, "grpo")}
    named |= {name: (study, "full") for name, study in studies.items()}
    plain, table = sdrl.rows("grpo"), {}
    for name, (study, trial) in named.items():
        rows = study.rows(trial)
        table[name] = figures(rows, rows) | {
            "sequences": study.sequences(study.trials[trial].model)
        }
        if name != "grpo":
            table[name] |= compare(rows, plain)
    return table
