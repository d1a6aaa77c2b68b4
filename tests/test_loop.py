import numpy as np
import pytest
from clips import encode, number_on, numbered
from scripted import ACCEPT, BOX, NOTHING, REJECT, SCAN, scripted

import rcot
from rcot import aks
from rcot.trace import Proposal, Round, Scan, Verdict


@pytest.fixture
def run(video, tiny_sam2):
    def run(*replies, video=video, **options):
        policy = scripted(*replies)
        result = rcot.segment(video, " the\nbar ", policy=policy, tracker=tiny_sam2, **options)
        assert not policy.chat.replies, "a reply was never asked for"
        return result, policy.chat.messages

    return run


def test_a_rejected_frame_is_replaced_knowing_why(run):
    result, messages = run(SCAN, REJECT, "<answer>5</answer>", ACCEPT, BOX)
    trace = result.trace
    assert (trace.query, trace.outcome, trace.keyframe) == ("the bar", "found", 9)
    assert [(r.frame, r.verdict.answer) for r in trace.rounds] == [(3, "B"), (9, "A")]
    assert [c.step for c in trace.calls] == ["scan", "verify", "reselect", "verify", "ground"]
    assert "Frame 2: it is hidden" in trace.calls[2].prompt
    assert "Bars change." in trace.calls[4].prompt and trace.calls[4].reply == BOX
    assert trace.grounding.targets == (rcot.Target(rcot.Box(32, 24, 96, 48), (64, 36), "bar"),)
    for call, message in zip(trace.calls, messages, strict=True):
        shown = [number_on(np.asarray(part)) for part in message if not isinstance(part, str)]
        assert shown == list(call.frames)


def test_the_scan_is_small_and_the_keyframe_is_full_size(run, tmp_path):
    large = encode(tmp_path / "large.mp4", [numbered(i, 1400, 840) for i in range(2)])
    _, messages = run(SCAN, ACCEPT, NOTHING, video=large)
    assert messages[0][1].size == (504, 308)
    assert messages[2][0].size == (1400, 840)


def test_after_the_last_round_the_first_frame_is_grounded(run):
    result, _ = run(SCAN, REJECT, "3", REJECT, BOX, max_rounds=2)
    assert (len(result.trace.rounds), result.trace.keyframe) == (2, 3)


def test_scored_rejections_fall_back_on_the_best():
    rounds = [Round(Proposal(f), Verdict("B", score=s)) for f, s in [(1, -3), (2, -1), (3, -2)]]
    scan = Scan("", Proposal(1))
    assert aks.final_keyframe(scan, rounds) == 2
    assert aks.final_keyframe(scan, [*rounds, Round(Proposal(4), Verdict("A", score=-9))]) == 4


def test_no_rounds_trusts_the_scan(run):
    result, _ = run(SCAN, BOX, max_rounds=0)
    assert (result.trace.rounds, result.trace.keyframe) == ((), 3)


def test_the_loop_stops_when_every_frame_has_been_tried(run):
    result, _ = run(SCAN, REJECT, "1", REJECT, NOTHING, frames=2, max_rounds=9)
    assert [r.frame for r in result.trace.rounds] == [18, 6]


def test_absent_has_an_empty_mask_for_each_frame(run):
    result, _ = run(SCAN, ACCEPT, NOTHING)
    assert (result.trace.outcome, result.trace.error) == ("absent", None)
    assert np.array_equal(list(result.masks), np.zeros((24, 96, 128)))


def test_a_malformed_reply_is_retried_with_its_fault(run):
    result, _ = run(SCAN, REJECT, "2", "4", ACCEPT, BOX)
    first, second = result.trace.calls[2:4]
    assert first.error == "frame 2 was already rejected" and first.error in second.prompt
    assert (second.error, result.trace.keyframe) == (None, 7)


def test_replies_that_stay_malformed_fail_and_are_kept(run):
    result, _ = run(SCAN, ACCEPT, *['[{"bbox": [1,'] * 3)
    trace = result.trace
    assert trace.outcome == "failed" and "ground" in trace.error
    assert len(trace.rounds) == 1 and [bool(c.error) for c in trace.calls[2:]] == [True] * 3


def test_a_failure_midway_keeps_the_earlier_rounds(run):
    result, _ = run(SCAN, REJECT, rcot.PolicyError("the server left"))
    assert (result.trace.outcome, result.trace.keyframe) == ("failed", None)
    assert len(result.trace.rounds) == 1 and result.trace.calls[-1].error == "the server left"


def test_a_bug_is_raised_not_recorded(run):
    with pytest.raises(ZeroDivisionError):
        run(SCAN, ZeroDivisionError())
