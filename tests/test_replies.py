import pytest

from rcot import Box, Target
from rcot.policy.replies import (
    Canvas,
    MalformedReply,
    parse_grounding,
    parse_pick,
    parse_proposal,
    parse_scan,
    parse_verdict,
)

FRAMES = (10, 20, 30)
SAME = Canvas(364, 448, 364, 448)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>It could be B.</think><answer>A</answer>", "A"),
        ("<think>maybe <answer>A</answer></think><answer> b </answer>", "B"),
        ("hidden</think>\n<ANSWER>B. No: it is hidden</ANSWER>", "B"),
        ("A dog is there.\n**Answer:** (B)", "B"),
        ("**A**", "A"),
        ("<answer>No.</answer>", "B"),
        ("B - not enough", "B"),
        ("Option A", "A"),
        ("It is in view. The answer is A.", "A"),
        ("So $\\boxed{B}$", "B"),
        ("<think>so <answer>A</answer>", "A"),
        ("◁think▷A?◁/think▷<|begin_of_box|>B<|end_of_box|>", "B"),
    ],
)
def test_verdicts_as_models_write_them(reply, answer):
    assert parse_verdict(reply).answer == answer


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "A dog is visible.",
        "A-frame houses line the road.",
        "<answer>A or B</answer>",
        "<answer>A, B</answer>",
        "<answer>C</answer>",
        "<answer>A",
        "A. Yes: it is in view.\nB. No: it is missing.",
        "<think>so <answer>A</answer>, unless",
        "<answer>A</answer><answer>B</answer>",
    ],
)
def test_unclear_verdicts_are_malformed(reply):
    with pytest.raises(MalformedReply):
        parse_verdict(reply)


@pytest.mark.parametrize(
    "answer",
    [
        "3",
        "**3**",
        "Frame 3",
        "Keyframe #3 shows it best.",
        "Frame 3 of 16",
        "Frame 3, at 1.5 s",
        "\\boxed{3}",
    ],
)
def test_a_scan_names_a_sampled_frame(answer):
    reply = f"<think>why</think><description>A dog.</description><answer>{answer}</answer>"
    scan = parse_scan(reply, FRAMES)
    assert (scan.description, scan.proposal.frame, scan.proposal.reasoning) == ("A dog.", 30, "why")


@pytest.mark.parametrize(
    "answer", ["0", "4", "-1", "frame -2", "1.5", "2 or 3", "not frame 2", "1", "9" * 5000]
)
def test_frames_that_cannot_be_chosen(answer):
    with pytest.raises(MalformedReply):
        parse_proposal(f"<answer>{answer}</answer>", FRAMES, allowed=[20, 30])


@pytest.mark.parametrize(
    "reply",
    [
        '<answer>[{"bbox_2d": [1, 2, 30, 40]}]</answer>',
        'Here:\n```json\n[{"bbox": [1, 2, 30, 40], "label": null, "extra": 1}]\n```',
        '<think>not []</think>{"box": ["1", 2.0, 30, 40]}',
        "I see it. [{'bbox_2d': [30, 40, 1, 2], 'point_2d': [[5, 6]]}]",
        "<ref>it</ref><box>[[1, 2, 30, 40]]</box>",
    ],
)
def test_boxes_as_models_write_them(reply):
    assert [t.box for t in parse_grounding(reply, SAME).targets] == [Box(1, 2, 30, 40)]


def test_only_an_empty_list_is_absent():
    assert parse_grounding("[]", SAME).targets == ()


@pytest.mark.parametrize(
    "reply",
    [
        '[{"bbox": [1,',
        "",
        "null",
        "{}",
        "[[]]",
        "I would answer [] if it were missing, but",
        "<think>perhaps []",
        '[{"bbox": [1, 2, 3]}]',
        '[{"bbox": [1, 2, NaN, 4]}]',
        '[{"bbox": [0, 0, 0, 0]}]',
        '[{"bbox": [0.1, 0.2, 0.5, 0.9]}]',
        '[{"bbox": [400, 0, 500, 10]}]',
        "[" * 5000,
    ],
)
def test_unusable_boxes_are_malformed(reply):
    with pytest.raises(MalformedReply):
        parse_grounding(reply, SAME)


def test_repairs_are_noted():
    reply = '[{"bbox": [10, 20, 100, 476], "point": [200, 30]}, {"bbox": [10, 20, 100, 448]}]'
    grounding = parse_grounding(reply, SAME)
    assert [(t.box, t.point) for t in grounding.targets] == [(Box(10, 20, 100, 448), None)]
    assert grounding.notes == (
        "box 1 ran past the edge and was clipped",
        "point 1 lay outside its box and was dropped",
        "box 2 repeated an earlier one and was dropped",
    )


def test_the_convention_decides_what_the_same_numbers_mean():
    reply = '[{"bbox": [161, 91, 322, 182]}]'
    pixels = parse_grounding(reply, Canvas(644, 364, 640, 360)).targets[0].box
    thousandths = parse_grounding(reply, Canvas(1000, 1000, 640, 360)).targets[0].box
    assert list(pixels) == pytest.approx([160, 90, 320, 180])
    assert list(thousandths) == pytest.approx([103.04, 32.76, 206.08, 65.52])


@pytest.mark.parametrize("answer", ["nothing", "None.", "**Nothing**"])
def test_a_scan_may_say_that_it_sees_no_target(answer):
    reply = f"<think>why</think><description>A dog.</description><answer>{answer}</answer>"
    scan = parse_scan(reply, FRAMES)
    assert scan.absent and scan.proposal.frame == FRAMES[0]
    assert not parse_scan(reply.replace(answer, "1"), FRAMES).absent


def test_geminis_boxes_have_y_first():
    reply = '[{"box_2d": [250, 500, 500, 750], "label": "it"}]'
    assert parse_grounding(reply, SAME).targets[0].box == Box(182, 112, 273, 224)


def test_a_pick_among_numbered_boxes():
    def picked(answer):
        return [
            target.label for target in parse_pick(answer, [Target(label=x) for x in "abc"]).targets
        ]

    assert (picked("[3, 1]"), picked("Box 2."), picked("[]"), picked("None")) == (
        ["c", "a"],
        ["b"],
        [],
        [],
    )
    for answer in ("4", "not 2", ""):
        with pytest.raises(MalformedReply):
            picked(answer)
