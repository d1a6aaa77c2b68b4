"""An evaluation's causes of failure, and its figures on confidence."""

from importlib.resources import files
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scripted import scripted

import rcot
from rcot.data.custom import read_custom
from rcot.eval.causes import CAUSES, confidence_figures
from rcot.eval.registry import MASKS
from rcot.eval.runs import Evaluation
from rcot.eval.tables import read_rows
from rcot.trace import Belief, Box, Call, Finding, Grounding, Proposal, Scan, Target, Trace
from rcot.video.masks import Masks, write_mask

BOXES = {1: (4, 8, 20, 24), 2: (40, 8, 56, 24)}
FRAMES = 4
PLANNED = Scan("", Proposal(0), findings=(Finding("jumps", "", 0, {1: 0.9}, {}),))


def mask(*numbers):
    pixels = np.zeros((32, 64), np.uint8)
    for number in numbers:
        x0, y0, x1, y1 = BOXES[number]
        pixels[y0:y1, x0:x1] = number
    return pixels


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "data"
    for folder in ("videos", "masks"):
        (root / folder / "yard").mkdir(parents=True)
    for frame in range(FRAMES):
        write_mask(root / f"masks/yard/{frame:05}.png", mask(1, 2))
        Image.fromarray(mask(1, 2) * 99).convert("RGB").save(root / f"videos/yard/{frame:05}.png")
    rows = [
        "video,query,objects,evidence",
        "yard,left,1,2-3",
        "yard,nothing,none,",
        "yard,right,2,",
    ]
    (root / "val.csv").write_text("\n".join(rows))
    return root


def run(example, keyframe=2, box=1, **fields):
    targets = (Target(Box(*BOXES[box])),) if box else ()
    usual = {"outcome": "found" if box else "absent", "grounding": Grounding(targets)}
    return Trace(
        query=example.query, video=example.open().info, keyframe=keyframe, **usual | fields
    )


def failed(error):
    calls = (Call("scan", (0,), "prompt", "", 0.1, error="it is empty"),)
    return {"outcome": "failed", "grounding": None, "error": error, "calls": calls}


@pytest.mark.parametrize(
    ("row", "fields", "masked", "cause"),
    [
        (0, {}, [1], ""),
        (0, {"outcome": "unsure"}, [1], ""),
        (0, {"keyframe": 0}, [1], ""),
        (0, {"keyframe": 0, "box": 2}, [2], "missed the moment"),
        (0, {"keyframe": 0, "box": 2, "scan": PLANNED}, [2], "wrong object"),
        (0, {"box": 2}, [2], "wrong object"),
        (0, {"grounding": None}, [2], "wrong object"),
        (0, {}, [2], "poor mask"),
        (0, {"box": None}, [], "wrongly absent"),
        (1, {}, [1], "wrongly present"),
        (1, {"box": None}, [], ""),
        (0, failed("no usable scan reply in 3 attempts: it is empty"), [], "unreadable reply"),
        (1, failed("it is empty"), [], "no result"),
    ],
)
def test_each_wrong_row_has_its_cause(root, row, fields, masked, cause):
    example = read_custom(root, "val")[row]
    scored = MASKS.measure(example, run(example, **fields), [mask(*masked)] * FRAMES)
    assert scored["cause"] == cause
    counts = MASKS.summarise([scored])["causes"]
    assert {name for name, count in counts.items() if count} == {cause} - {""}


def test_rows_that_were_stored_without_causes_are_not_counted_as_right(root):
    example = read_custom(root, "val")[0]
    new = MASKS.measure(example, run(example, box=2), [mask(2)] * FRAMES)
    stored = {name: value for name, value in new.items() if name != "cause"}
    assert "causes" not in MASKS.summarise([new, stored])


def test_the_figures_on_confidence():
    columns = ("outcome", "has_target", "cause", "confidence")
    cells = [
        ("found", True, "", 1.0),
        ("found", True, "", 0.9),
        ("found", False, "wrongly present", 0.95),
        ("unsure", True, "", 0.42),
        ("absent", True, "wrongly absent", 0.44),
        ("failed", True, "no result", None),
    ]
    figures = confidence_figures([dict(zip(columns, row, strict=True)) for row in cells])
    assert figures["found_precision"] == pytest.approx(2 / 3)
    assert figures["found_rate"] == pytest.approx(2 / 5)
    assert figures["calibration"] == [
        pytest.approx({"confidence": 0.43, "accuracy": 1 / 2, "count": 2}),
        pytest.approx({"confidence": 0.95, "accuracy": 2 / 3, "count": 3}),
    ]
    assert confidence_figures([{"outcome": "found"}]) == {}


def test_an_evaluation_keeps_unsure_masks_and_plots_its_confidence(root, tmp_path, tiny_sam2):
    asked = []

    def always_left(run):
        asked.append(run.episode.query)
        is_sure = run.episode.query != "left"
        belief = Belief(0.9) if is_sure else Belief(0.5, doubts=("The two tie.",))
        run.draft.keyframe = 2
        run.draft.grounding = Grounding((Target(Box(*BOXES[1])),), belief=belief)
        masks = Masks(run.episode.video)
        for frame in range(FRAMES):
            masks[frame] = mask(1)
        return masks

    out = tmp_path / "out"
    options = {"method": always_left, "policy": scripted(), "tracker": tiny_sam2}
    metrics = rcot.evaluate("custom", root, out, **options)
    assert (metrics["found"], metrics["unsure"], metrics["found_precision"]) == (2, 1, 0)
    rows = read_rows(out / "expressions.csv")
    assert [(row["JF"], row["confidence"]) for row in rows] == [(1, 0.5), (0, 0.9), (0, 0.9)]
    causes = [item.cause for item in Evaluation(out).items()]
    assert causes == ["", "wrongly present", "wrong object"]
    assert len(ElementTree.parse(out / "confidence.svg").findall("{*}circle")) == 2

    assert rcot.evaluate("custom", root, out, **options) == metrics
    assert len(asked) == 3 and not (out / "set-aside").exists()


@pytest.mark.slow
def test_a_click_on_a_cause_keeps_its_rows_and_opens_the_worst(browser):
    scored = [("", 0.9), ("poor mask", 0.4), ("wrong object", 0.0), ("poor mask", 0.3)]
    rows = [{"video": "yard", "query": "it", "cause": c, "score": score} for c, score in scored]
    script = (files("rcot.widgets") / "browser.js").read_text(encoding="utf-8")
    page = browser.new_page()
    page.add_script_tag(content=script.replace("export default { render };", ""))
    page.evaluate(
        """state => {
          const set = (name, value) => (window[name] = value);
          const model = { get: (name) => state[name], set, save_changes() {}, on() {} };
          render({ model, el: document.body });
        }""",
        {"rows": rows, "figure": "J&F", "causes": CAUSES},
    )
    page.get_by_role("button", name="poor mask (2)").click()
    assert page.locator("tbody td:last-child").all_inner_texts() == ["0.300", "0.400"]
    assert page.evaluate("window.selected") == 3
    page.get_by_role("button", name="poor mask (2)").click()
    assert page.locator("tbody tr").count() == 4
