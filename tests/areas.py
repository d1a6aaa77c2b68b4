"""Reference values for each area of rcot. `python tests/areas.py` records them in areas.json.

It records new values only for an area whose number has changed, or that the file lacks. No value
depends on sampling from a model, and numbers are compared loosely, so they hold on any processor.
"""

import json
import math
import os
import random
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from scripted import scripted

import rcot
from rcot.data import events
from rcot.data.shapes.as_cvat import write_example_dataset
from rcot.data.shapes.dataset import read_shapes, write_world
from rcot.data.shapes.questions import draw
from rcot.eval.registry import MASKS
from rcot.metrics.answers import accuracy
from rcot.metrics.intervals import paired
from rcot.policy.codec import Codec
from rcot.policy.replies import Canvas
from rcot.recipes import RCOT_SEG, SDRL
from rcot.recipes.tracks import PlanTask, outcome_reward
from rcot.runtime import areas
from rcot.runtime.config import Training, View
from rcot.trace import Grounding, Trace

FILE = Path(__file__).with_name("areas.json")
FINAL = Path(__file__).parent.parent / "reports/checkpoints/final"
TOLERANCE = {"DATA": 1e-3, "TRAINING": 5e-3, "TRACKING": 2e-2, "SCORING": 1e-4}  # relative


def drawn(folder):
    write_world(folder / "world", {"train": 2}, seed=0, hops=True, subtle=True)
    return read_shapes(folder / "world", "train")


def traces(expressions, folder):
    return RCOT_SEG.traces(expressions, folder / "traces.jsonl", 6, teacher="templates")


def checksum(texts):
    return f"{zlib.crc32(ascii(list(texts)).encode()):08x}"


def sizes(masks):
    return [int(np.count_nonzero(mask)) for mask in masks]


def data(folder):
    expressions = drawn(folder)
    write_example_dataset(folder / "own", {"val": 1})
    imported = MASKS.examples(folder / "own", "val")
    questions = draw("example", random.Random(0)).questions(folder)
    taught = traces(expressions[:3], folder)
    canvas = Canvas(1000, 1000, 224, 224)
    return {
        "queries": [e.query for e in expressions],
        "evidence": [sum(e.evidence) for e in expressions],
        "true areas": [sum(sizes(e.truth())) for e in expressions],
        "brightness": [float(frame.mean()) for frame in expressions[0].open()][::4],
        "imported areas": [sum(sizes(e.truth())) for e in imported],
        "questions": [f"{q.query} {q.answer}" for q in questions],
        "events": [f"{q.query}: {q.plan}" for q in events.generate("sft", 3)],
        "traces": checksum(Codec().write(r, task.episode(), canvas) for task, r in taught),
    }


def training(folder):
    taught = traces(drawn(folder)[:3], folder)
    canvas = Canvas(1000, 1000, 224, 224)
    prompts = [Codec().prompt(task.episode(), task.turn, canvas) for task, _ in taught]
    box = '[{"bbox_2d": [60, 60, 600, 600], "point_2d": [300, 300], "label": "it"}]'
    replies = [f"<think>so</think><answer>{text}</answer>" for text in ("A", "2", "[]", box)]
    english = scripted()
    question = draw("example", random.Random(0)).questions(folder)[1]
    answers = [f"<summary>a</summary><think>b</think><answer>{a}</answer>" for a in "ABCD"]
    planned = events.generate("sft", 3)
    settings = Training(
        steps=3, batch_size=2, accumulation=1, learning_rate=1e-4, optimizer="adamw", lora_rank=0
    )
    view = View(frames=6, scan_side=84, keyframe_side=112)
    history = RCOT_SEG.sft(FINAL.with_name("base"), taught, folder / "sft", settings, view)
    return {
        "prompts": checksum(prompts),
        "rewards": [
            sum(sum(RCOT_SEG.judge(task, reply, english).values()) for reply in replies)
            for task, _ in taught
        ],
        "answer rewards": [sum(SDRL.judge(SDRL.task(question, 3), a).values()) for a in answers],
        "plan rewards": [outcome_reward(PlanTask(q).attempt(q.plan.subject)) for q in planned],
        "advantages": rcot.rewards.advantages([0, 1, 1, 3]),
        "losses": list(history.curve("loss")[1]),
    }


def tracking(folder):
    from tiny import save_sam2

    tracker = str(save_sam2(folder / "sam2"))
    values = {}
    for e in [e for e in drawn(folder) if e.has_target][:2]:
        result = rcot.segment(e.open(), e.query, policy=FINAL, tracker=tracker, quality="draft")
        values[f"{e.query}: keyframe"] = f"{result.trace.outcome} {result.trace.keyframe}"
        values[f"{e.query}: area"] = sum(sizes(result.masks))
    chosen = [sorted(case.wanted) for q in events.generate("test", 8) for case in q.cases]
    return values | {"tracks that plans choose": str(chosen)}


def scoring(folder):
    rows = []
    for shift, e in enumerate(drawn(folder)[:6]):
        masks = np.roll(list(e.truth()), 2 * shift, axis=2)
        frame = (e.evidence or (0,))[0]
        grounding = Grounding(e.targets(frame))
        trace = Trace(
            query=e.query, outcome="found", video=e.open().info, keyframe=frame, grounding=grounding
        )
        rows.append(MASKS.measure(e, trace, masks))
    summary = MASKS.summarise(rows)
    return {
        "masks": [summary[name] for name in ("J", "F", "JF", "JF_visible", "box_iou")],
        "answers": [
            accuracy("B", "B", "multiple choice"),
            accuracy("3.0", "3", "numerical"),
            accuracy("9", "10", "regression"),
            accuracy("a red cup", "the red cup", "OCR"),
            accuracy("the cup falls", "a cup falls over", "free-form"),
        ],
        "interval": paired(np.linspace(-0.2, 0.5, 8), list("aabbcdef"))["gain_interval"],
    }


MEASURES = {"DATA": data, "TRAINING": training, "TRACKING": tracking, "SCORING": scoring}


def measure(area, folder):
    return json.loads(json.dumps(MEASURES[area](folder)))


def differences(area, values, recorded):
    """The names of the values that are not as recorded."""
    names = values.keys() | recorded.keys()
    tolerance = TOLERANCE[area]
    return sorted(n for n in names if not is_close(values.get(n), recorded.get(n), tolerance))


def is_close(value, recorded, tolerance):
    if isinstance(value, list) and isinstance(recorded, list) and len(value) == len(recorded):
        return all(is_close(a, b, tolerance) for a, b in zip(value, recorded, strict=True))
    if isinstance(value, int | float) and isinstance(recorded, int | float):
        return math.isclose(value, recorded, rel_tol=tolerance, abs_tol=1e-9)
    return value == recorded


def record():
    os.environ |= {"RCOT_DEVICE": "cpu", "RCOT_CACHE_MB": "0"}
    recorded = json.loads(FILE.read_text()) if FILE.exists() else {}
    for area in MEASURES:
        number = getattr(areas, area)
        if recorded.get(area, {}).get("number") != number:
            with tempfile.TemporaryDirectory() as folder:
                recorded[area] = {"number": number, "values": measure(area, Path(folder))}
            FILE.write_text(json.dumps(recorded, indent=1) + "\n")
            print(f"{area} {number} is recorded", file=sys.stderr)


if __name__ == "__main__":
    record()
