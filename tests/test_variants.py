"""The runner of variants, and the figures that it reports."""

import shutil
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

import rcot
from rcot import Model, Variant, run_variants
from rcot.data.example import by_clip
from rcot.data.shapes.as_cvat import write_example_dataset
from rcot.data.shapes.dataset import read_shapes, write_world
from rcot.eval.reasoning import validate
from rcot.eval.registry import MASKS
from rcot.metrics.intervals import bootstrap, paired
from rcot.recipes import RCOT_SEG
from rcot.recipes.rcot_seg.ablations import middle_frame, true_boxes
from rcot.recipes.rcot_seg.samples import keep
from rcot.trace import Grounding, Trace

EMPTY = np.zeros((12, 224, 224))


def said(expression, outcome, **fields):
    return Trace(query=expression.query, outcome=outcome, video=expression.open().info, **fields)


def test_an_absent_answer_earns_only_the_frames_without_the_target(train):
    visitor = next(e for e in train if e.evidence and not e.mask(0).any())
    row = MASKS.measure(
        visitor, said(visitor, "absent", keyframe=0, grounding=Grounding(())), EMPTY
    )
    assert pytest.approx(np.mean([not mask.any() for mask in visitor.truth()])) == row["JF"]
    assert (row["JF_visible"], row["box_iou"], row["keyframe_hit"]) == (0, 0, 0)


def test_presence_is_judged_by_the_masks_and_a_failure_is_never_right(train):
    nothing, something = (next(e for e in train if e.has_target == x) for x in (False, True))
    runs = [(nothing, "absent"), (nothing, "found"), (nothing, "failed"), (something, "found")]
    metrics = MASKS.summarise([MASKS.measure(e, said(e, outcome), EMPTY) for e, outcome in runs])
    assert (metrics["N_acc"], metrics["T_acc"], metrics["failed"]) == (2 / 3, 0, 1)


def test_a_comparison_is_paired():
    videos, noise = list(map(str, range(30))), np.resize([0.1, -0.1], 30)
    for gain, finding in ((0.01, "holds"), (-0.01, "reversed"), (noise + 0.01, "not shown")):
        assert paired(np.zeros(30) + gain, videos)["finding"] == finding


def test_an_interval_covers_the_seeds_and_the_videos():
    videos, means = list(map(str, range(40))), [0.02, 0.05, 0.11]
    by_seed = np.repeat(np.array(means)[:, None], 40, axis=1)
    student = stats.t.interval(0.95, 2, fmean(means), stats.sem(means))
    assert bootstrap(by_seed, videos) == pytest.approx(student, abs=1e-4)
    by_video = np.resize([0.5, -0.5], 40)
    assert bootstrap([by_video] * 3, videos) == bootstrap(by_video, videos)
    assert bootstrap(by_seed + by_video, videos)[1] > max(
        student[1], bootstrap(by_video, videos)[1]
    )


def test_an_interval_resamples_videos_and_not_their_objects(nano, train, tiny_sam2, tmp_path):
    """ReasonVOS names a folder after each object, so there `video` and `clip` differ."""
    from benchmarks import MAKERS, read_dataset

    test = read_dataset("reasonvos", MAKERS["reasonvos"](tmp_path / "data"), "test")
    names = ["one video"] * (len(test) - 1) + ["another"]
    test = [replace(e, name=name) for e, name in zip(test, names, strict=True)]
    table = {"oracle": Variant(nano, from_truth=true_boxes)}
    results = run_variants(tmp_path / "out", table, test, tracker=tiny_sam2)
    rows = results.rows("oracle")
    by_video, by_object = (
        list(bootstrap([row["JF"] for row in rows], [row[column] for row in rows]))
        for column in ("clip", "video")
    )
    assert results.summary("oracle")["interval"] == by_video != by_object


@pytest.mark.slow
def test_variants_in_a_batch_get_what_segment_gives(nano, train, tiny_sam2, tmp_path):
    table = {"middle": Variant(nano, method=middle_frame), "full": nano}
    results = run_variants(tmp_path, table, train[:4], tracker=tiny_sam2, batch=4)
    assert {trace.keyframe for trace in results.traces("middle")} == {6}
    for e, trace, row in zip(train, results.traces("full"), results.rows("full"), strict=False):
        alone = rcot.segment(e.open(), e.query, policy=nano, tracker=tiny_sam2)
        assert (trace.rounds, trace.grounding) == (alone.trace.rounds, alone.trace.grounding)
        assert row == MASKS.measure(e, alone.trace, alone.masks)


@pytest.mark.slow
def test_only_what_changed_is_trained_or_tested_again(
    nano, taught, train, smoke, tiny_sam2, tmp_path, monkeypatch
):
    trained, original = [], Model.train
    monkeypatch.setattr(Model, "train", lambda m, to: trained.append(to.name) or original(m, to))
    sft = Model(RCOT_SEG, smoke.sft.but(steps=1), keep(taught), nano, smoke.view)
    full = sft.then(smoke.grpo.but(steps=1), [task for task, _ in taught[:4]])

    def run(bonus, **more):
        trained.clear()
        recipe = RCOT_SEG.with_reward(lambda attempt: bonus * len(attempt.reply), name="length")
        table = {"sft": sft, "mine": Variant(full.but(recipe=recipe), once=True), **more}
        results = run_variants(tmp_path, table, train[:1], seeds=[0, 1], tracker=tiny_sam2)
        return results, [name[1:].rpartition("-")[0] for name in trained]

    results, names = run(1)
    assert names == ["sft", "sft-seed1", "mine"]
    assert results.history("sft", 0) != results.history("sft", 1)
    assert list(results.summary("sft")["seeds"]) == [0, 1] and results.seeds("mine") == [0]
    saved = {path: path.stat().st_mtime_ns for path in tmp_path.glob(".results/*/*")}
    assert run(1, hasty=Variant(sft, max_rounds=0))[1] == []
    assert saved.items() < {p: p.stat().st_mtime_ns for p in tmp_path.glob(".results/*/*")}.items()
    assert run(-1)[1] == ["mine"]


@pytest.fixture
def lab(tmp_path):
    """A dataset on disk, and a function that reads one of its splits afresh."""
    write_example_dataset(tmp_path / "lab", {"train": 2, "val": 1})
    return lambda split: MASKS.examples(tmp_path / "lab", split)


@pytest.fixture
def trainings(nano, monkeypatch):
    """Each model that is trained. A copy of the nano model stands in for its weights."""

    def train(model, folder):
        trained.append(model)
        shutil.copytree(nano, folder, dirs_exist_ok=True)
        (folder / "key.txt").write_text(model.key())

    trained = []
    monkeypatch.setattr(Model, "train", train)
    return trained


def untracked(run):
    return rcot.Masks(run.episode.video)


@pytest.mark.slow
def test_exactly_what_depends_on_a_change_is_trained_again(lab, trainings, tiny_sam2, tmp_path):
    def run(limit=100, steps=2):
        def brief(attempt):
            return len(attempt.reply) < limit

        first, second = by_clip(lab("train")).values()
        plain = Model.grpo(RCOT_SEG, first, "nano", steps=1)
        table = {
            "plain": plain,
            "mine": plain.but(recipe=RCOT_SEG.with_reward(brief).but(name="mine")),
            "later": plain.then(
                plain.settings.but(steps=steps), second, recipe=RCOT_SEG.but(name="later")
            ),
        }
        trainings.clear()
        run_variants(tmp_path / "out", table, lab("val")[:1], method=untracked, tracker=tiny_sam2)
        return [model.recipe.name for model in trainings]

    def edit_masks(video):
        export = tmp_path / f"lab/masks/{video}/annotations.xml"
        export.write_text(export.read_text().replace("<annotations>", "<annotations> "))

    assert run() == ["rcot-seg", "mine", "later"]
    assert run() == []
    assert run(limit=50) == ["mine"]
    assert run(limit=50, steps=3) == ["later"]
    edit_masks("train-001")
    assert run(limit=50, steps=3) == ["later"]
    edit_masks("val-000")
    assert run(limit=50, steps=3) == []
    edit_masks("train-000")
    assert run(limit=50, steps=3) == ["rcot-seg", "mine", "later"]


def test_a_test_video_is_not_trained_on(lab, trainings, tiny_sam2, tmp_path):
    test = lab("val")[:1]
    source = test[0].source
    copy = shutil.copytree if source.is_dir() else shutil.copy
    twin = replace(test[0], video="twin", source=copy(source, tmp_path / f"twin{source.suffix}"))
    model = Model.grpo(RCOT_SEG, [*lab("train"), twin], "nano", steps=1)
    options = {"method": untracked, "tracker": tiny_sam2}
    results = run_variants(tmp_path / "out", {"mine": model}, test, **options)
    assert {e.clip for e in trainings[0].data} == {"train-000", "train-001"}
    assert results.left_out == ["twin"] and results.summary("mine")["videos_left_out"] == 1
    with pytest.raises(rcot.InputError, match="every training video, such as twin"):
        run_variants(tmp_path / "out", {"mine": model.but(data=[twin])}, test, **options)


def test_a_folder_of_one_s_own_is_never_replaced_by_a_model(nano, taught, train, smoke, tmp_path):
    (tmp_path / "notes").mkdir()
    sft = Model(RCOT_SEG, smoke.sft, keep(taught), nano, smoke.view)
    with pytest.raises(rcot.InputError, match="notes is not a model"):
        run_variants(tmp_path, {"notes": sft}, train)


@pytest.mark.slow
def test_the_committed_checkpoints_open_and_the_final_one_reasons(nano, tmp_path):
    write_world(tmp_path, {"train": 1, "val": 1, "test": 15}, seed=0)
    test = read_shapes(tmp_path, "test")
    base, final = (rcot.load_policy(path) for path in (nano.replace("final", "base"), nano))
    assert 1e6 < base.chat.model.num_parameters() < 5e6
    before, after = (validate(policy, test, batch=40)["box_iou"] for policy in (base, final))
    assert after > 0.6 > before
