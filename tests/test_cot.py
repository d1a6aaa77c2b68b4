import random
from collections import Counter

import pytest
from scripted import ACCEPT, BOX, REJECT, scripted
from traces import accuracy

import rcot
from rcot import Task
from rcot.policy.base import Turn
from rcot.recipes.rcot_seg.prompts import unseen
from rcot.recipes.rcot_seg.samples import keep, read_samples, yields
from rcot.recipes.rcot_seg.teachers import TemplateTeacher, VLMTeacher, load_teacher
from rcot.recipes.rcot_seg.traces import generate
from rcot.trace import Verdict

FRAMES = (1, 3, 5, 7, 9, 11)


@pytest.fixture
def event(train):
    return next(e for e in train if e.kind in ("turns", "grows", "hits"))


def test_templates_agree_with_the_truth_and_verdicts_are_balanced(taught):
    assert {accuracy(task, sample.reply) for task, sample in taught} == {1}
    verdicts = Counter(reply.answer for _, reply in keep(taught) if isinstance(reply, Verdict))
    assert verdicts["A"] == verdicts["B"] > 5
    assert all(
        row["kept"] and row["asked"] == row["kept"] + row["surplus"]
        for row in yields(taught).values()
    )


def test_reselection_follows_frames_without_the_evidence(taught):
    turns = [(task, sample) for task, sample in taught if task.turn.step == "reselect"]
    assert {len(task.turn.rejected) for task, _ in turns} == {1, 2}
    for task, sample in turns:
        rejected = {round_.frame for round_ in task.turn.rejected}
        assert not rejected & {sample.reply.frame, *task.example.evidence}


def test_a_stopped_run_gives_the_same_file(train, tmp_path):
    whole, stopped = tmp_path / "whole.jsonl", tmp_path / "stopped.jsonl"
    generate(train, TemplateTeacher(), whole, 6, seed=0)
    stopped.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    asked = set()

    class Counting(TemplateTeacher):
        def answer(self, task, rng):
            asked.add((task.example.video, task.example.id))
            return super().answer(task, rng)

    generate(train, Counting(), stopped, 6, seed=0)
    assert stopped.read_bytes() == whole.read_bytes()
    assert 0 < len(asked) < len(train)


@pytest.mark.parametrize(
    ("replies", "fault"),
    [([ACCEPT], None), ([REJECT], "wrong"), (["A"], "format"), (["hm"] * 3, "format")],
)
def test_a_vlm_teachers_verdict_is_filtered(event, replies, fault):
    task = Task(event, FRAMES, Turn("verify", "", event.evidence[0]))
    sample = VLMTeacher(scripted(*replies)).answer(task, random.Random(0))
    assert sample.fault == fault
    assert sample.raw == (replies[-1] if fault == "format" else "")


def test_a_box_in_the_wrong_place_is_dropped(event):
    task = Task(event, FRAMES, Turn("ground", "", event.evidence[0]))
    teacher = VLMTeacher(scripted("<think>there</think>" + BOX))
    assert teacher.answer(task, random.Random(0)).fault == "wrong"


def test_a_server_that_fails_stops_the_run_and_is_no_dropped_sample(train, server, tmp_path):
    server.replies = [(500, "{}")] * 3
    with pytest.raises(rcot.PolicyError):
        generate(train, load_teacher(server.url), tmp_path / "cot.jsonl", 6, seed=0)
    assert (tmp_path / "cot.jsonl").read_text() == ""


def test_a_real_vlm_teaches(nano, train, tmp_path):
    generate(train[:4], load_teacher(nano), path := tmp_path / "cot.jsonl", 6, seed=0)
    assert all(row["kept"] for row in yields(read_samples(path, train)).values())
    assert '"teacher":"model-labelled by ' in path.read_text()
    with pytest.raises(rcot.InputError, match="another teacher"):
        generate(train, TemplateTeacher(), path, 6, seed=0)
    with pytest.raises(rcot.InputError, match="the data has no"):
        read_samples(path, train[1:])


def test_a_careless_teacher_errs_as_often_as_asked_and_is_not_caught(train, tmp_path):
    generate(train, TemplateTeacher(errors=0.5), path := tmp_path / "cot.jsonl", 6, seed=0)
    pairs = read_samples(path, train)
    boxes = [accuracy(task, s.reply) for task, s in pairs if task.turn.step == "ground"]
    assert 0.25 < sum(score < 0.5 for score in boxes) / len(boxes) < 0.75
    assert not any(sample.fault for _, sample in pairs)
    with pytest.raises(rcot.InputError, match="50% of them about the wrong thing"):
        generate(train, TemplateTeacher(), path, 6, seed=0)


def test_grpo_gets_videos_that_the_teacher_never_saw(train, taught, smoke):
    tasks = [task for task, _ in taught]
    first = [task for task in tasks if task.example == train[0]]
    data = unseen(train, first, smoke.grpo.but(steps=8, batch_size=2))
    assert len({*data}) == 4 and train[0].video not in {e.video for e in data}
    assert [e.has_target for e in data] == [True, True, True, False]
    assert unseen(train, tasks, smoke.grpo) == tasks
