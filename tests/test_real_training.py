"""Training on data that has masks and no event log."""

import random
from collections import Counter

import pytest
import torch
from benchmarks import make_mevis, make_reasonvos, read_dataset
from scripted import ACCEPT, REJECT, SCAN, scripted
from traces import accuracy

import rcot
from rcot import Task
from rcot.data import keyframes
from rcot.pipeline.splits import read_split
from rcot.policy.base import Turn
from rcot.recipes import RCOT_SEG
from rcot.recipes.rcot_seg.samples import Record, keep, read_samples
from rcot.recipes.rcot_seg.teachers import MaskTeacher, VLMTeacher
from rcot.recipes.rcot_seg.traces import generate, judge_keyframes
from rcot.rewards import advantages
from rcot.runtime.config import Compute, Data
from rcot.runtime.io import read_lines
from rcot.train import fitting, grpo
from rcot.train.model import TrainableModel
from rcot.train.rollouts import log_probabilities, sample_group
from rcot.train.sft import train_sft


@pytest.fixture
def mixed(tmp_path):
    """The two datasets' training expressions; 12 of MeViS's and 4 of ReasonVOS's."""
    train = [
        {"dataset": "mevis", "root": str(make_mevis(tmp_path / "mevis")), "split": "train"},
        {"dataset": "reasonvos", "root": str(make_reasonvos(tmp_path / "r")), "split": "test"},
    ]
    return read_split(Data(train=train, val=1, test=1), "train", tmp_path)


def test_the_area_rule(train):
    entering = next(e for e in train if e.kind == "enters")
    areas = [int(mask.sum()) for mask in entering.truth()]
    found = keyframes.by_area(entering)
    assert found == tuple(t for t, area in enumerate(areas) if 2 * area >= max(areas))
    assert {*entering.evidence} <= {*found} and len(found) < 6
    assert keyframes.agreement([((1, 2), (2,)), ((3,), (3, 4, 5))]) == {
        "precision": 2 / 3,
        "recall": 0.5,
    }


@pytest.mark.parametrize(
    ("verdicts", "valid"),
    [
        ((REJECT, ACCEPT), (3, 4)),
        ((REJECT, REJECT), (0, 1, 2, 3, 4)),
        (("?",) * 3 + (REJECT,), (0, 1, 2)),
    ],
)
def test_the_teacher_overrules_the_area_rule(tmp_path, verdicts, valid):
    box = read_dataset("mevis", make_mevis(tmp_path), "val")[0]
    teacher = VLMTeacher(scripted(SCAN, *verdicts))
    assert judge_keyframes(box, (1, 4), teacher, random.Random(0)) == valid


def test_a_corrupt_video_is_skipped_and_counted_never_replaced(mixed, tmp_path):
    (tmp_path / "mevis/train/JPEGImages/t0/00020.jpg").write_bytes(b"")
    generate(mixed, MaskTeacher(), path := tmp_path / "cot.jsonl", 3, seed=0)
    skipped = [record for record in read_lines(path, Record) if record.error]
    assert len(skipped) == 6 and all("t0/00020.jpg" in record.error for record in skipped)
    pairs = read_samples(path, mixed)
    assert {task.example.clip for task, _ in pairs} == {"t1", "clip_a", "clip_b"}
    assert all(accuracy(task, s.reply) == 1 for task, s in pairs if not s.fault)
    assert {len(task.example.open()) for task, _ in pairs if task.example.clip == "clip_b"} == {3}


def test_weights_are_shares_of_the_run_whatever_the_sizes(mixed, smoke):
    pool = [Task(expression, (0,), Turn("scan")) for expression in mixed]
    settings = smoke.sft.but(steps=12, batch_size=4)
    order = fitting.shuffled(pool, settings, 0, {"mevis": 1, "reasonvos": 3})
    assert Counter(order) == dict.fromkeys(range(12), 1) | dict.fromkeys(range(12, 16), 9)
    assert {pool[index].example.dataset for index in order[:12]} == {"mevis", "reasonvos"}
    with pytest.raises(rcot.InputError, match="revos has a weight in the mix, but no sample"):
        fitting.shuffled(pool, settings, 0, {"mevis": 1, "revos": 1})


@pytest.mark.slow
def test_the_adapter_loads_as_a_policy_and_is_the_merged_model(mixed, smoke, tiny_qwen, tmp_path):
    generate(mixed[:2], MaskTeacher(), path := tmp_path / "cot.jsonl", 3, seed=0)
    settings = smoke.sft.but(steps=2, lora_rank=4, optimizer="adamw")
    train_sft(tiny_qwen, keep(read_samples(path, mixed)), tmp_path / "sft", settings, smoke.view)
    start, merged, adapted = (
        rcot.load_policy(p) for p in (tiny_qwen, tmp_path / "sft", tmp_path / "sft/adapter")
    )
    weights = [
        torch.cat([w.flatten() for w in p.chat.model.parameters()])
        for p in (start, merged, adapted)
    ]
    assert adapted.codec == merged.codec != start.codec
    assert (weights[2] - weights[1]).norm() < 0.2 * (weights[0] - weights[1]).norm()


def test_vllm_may_write_no_control_token_but_the_last(tiny_qwen, smoke):
    student = TrainableModel(tiny_qwen, smoke.view)
    ids = student.processor.tokenizer.convert_tokens_to_ids
    bias = grpo.sampler(student, Compute(vllm=True))["generation_kwargs"]["logit_bias"]
    assert all(bias[ids(token)] <= -100 for token in ("<|image_pad|>", "<|im_start|>"))
    assert ids("<|im_end|>") not in bias and ids("a") not in bias


def test_a_group_s_tokens_weights_and_probabilities(nano, smoke, train):
    assert advantages([2, 1, 1, 0]) == pytest.approx([1.2246, 0, 0, -1.2246], abs=1e-4)
    assert advantages([1, 1]) == [0, 0]
    expression = next(e for e in train if e.kind == "several")
    task = Task(expression, (1, 5), Turn("ground", "", expression.evidence[0]))
    student = TrainableModel(nano, smoke.view)
    torch.manual_seed(0)
    group = sample_group(student, task, RCOT_SEG.rubric(student.policy), 4, 1.0)
    for rollout in group.rollouts:
        assert "".join(token.text for token in rollout.tokens) == f"{rollout.text} <|end|>"
        assert sum(token.weight for token in rollout.tokens) == pytest.approx(rollout.advantage / 4)

    torch.manual_seed(0)  # the same rollouts, with the scores that they were sampled from
    options = {"do_sample": True, "top_k": 0, "num_return_sequences": 4, "max_new_tokens": 64}
    output = student.model.generate(
        **student.encode(task), **options, output_logits=True, return_dict_in_generate=True
    )
    first = group.rollouts[0]
    sampled = [torch.distributions.Categorical(logits=each[0]) for each in output.logits]
    pairs = list(zip(sampled, first.tokens, strict=False))
    expected = [float(d.log_prob(torch.tensor(token.id))) for d, token in pairs]
    assert log_probabilities(student, task, first).tolist() == pytest.approx(expected, abs=1e-3)
    assert [t.entropy for _, t in pairs] == pytest.approx(
        [float(d.entropy()) for d, _ in pairs], abs=1e-3
    )
