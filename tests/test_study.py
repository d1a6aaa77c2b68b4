from dataclasses import replace

import numpy as np
import pytest

import rcot
from rcot.data.shapes.dataset import read_shapes, write_world
from rcot.study.ablations import compare
from rcot.study.measures import Row, measure, summarise, validate
from rcot.study.variants import Variant, oracle
from rcot.trace import Grounding


def test_an_absent_answer_earns_only_the_frames_without_the_target(train):
    visitor = next(e for e in train if e.evidence and not e.mask(0).any())
    trace = replace(oracle(visitor), outcome="absent", keyframe=0, grounding=Grounding(()))
    row = measure(visitor, trace, np.zeros((12, 224, 224)))
    assert pytest.approx(np.mean([not mask.any() for mask in visitor.truth()])) == row.JF
    assert (row.JF_visible, row.box_iou, row.keyframe_hit) == (0, 0, 0)


def test_a_failed_run_is_not_a_right_absent_one(train):
    nothing = next(e for e in train if not e.evidence)
    right = measure(nothing, oracle(nothing), np.zeros((12, 224, 224)))
    failed = measure(nothing, replace(oracle(nothing), outcome="failed", grounding=None), [])
    means = summarise([right, failed])
    assert (means["JF"], means["N_acc"], means["failed"]) == (0.5, 0.5, 1)
    assert "T_acc" not in means and "JF_visible" not in means


def test_a_comparison_is_paired():
    def rows(scores):
        return [Row(str(n), "0", "", "", "found", 1, 1, score) for n, score in enumerate(scores)]

    scores, noise = np.linspace(0, 0.9, 30), np.resize([0.1, -0.1], 30)
    for gain, finding in ((0.01, "holds"), (-0.01, "reversed"), (noise + 0.01, "not shown")):
        assert compare(rows(scores + gain), rows(scores), "box_iou")["finding"] == finding


def test_variants_share_replies_without_changing_them(nano, train):
    policy, some = Variant(nano, 6), train[:3]
    assert {trace.keyframe for trace in policy.run_on_middle_frame(some)} == {6}
    for shared, alone in zip(policy.run(some, 3), Variant(nano, 6).run(some, 3), strict=True):
        assert (shared.rounds, shared.grounding) == (alone.rounds, alone.grounding)


def test_the_committed_checkpoints_open_and_the_final_one_reasons(nano, tmp_path):
    write_world(tmp_path, {"train": 1, "val": 1, "test": 15}, seed=0)
    test = read_shapes(tmp_path, "test")
    base, final = (rcot.load_policy(path) for path in (nano.replace("final", "base"), nano))
    assert 1e6 < base.chat.model.num_parameters() < 5e6
    assert validate(final, test)["box_iou"] > 0.6 > validate(base, test)["box_iou"]
