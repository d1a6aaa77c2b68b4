"""A saved model is the model that was trained, however it is loaded again.

Only CUDA trains in half precision, so these tests ask for it on the CPU, whose autocast is alike.
"""

import json
import shutil
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from tiny import save_qwen
from transformers import AutoModelForImageTextToText as Vlm
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM, Trainer, set_seed
from trl.trainer.utils import use_adapter

import rcot
from rcot import Task
from rcot.policy.base import Turn
from rcot.recipes import RCOT_SEG
from rcot.runtime.config import Compute
from rcot.trace import Verdict
from rcot.train import fitting, grpo, rollouts, sft
from rcot.train.model import TrainableModel
from rcot.train.planner import TrainablePlanner
from rcot.train.rubric import Grade

pytestmark = pytest.mark.slow

DTYPES = ["float32", "bfloat16", "float16"]
REPLY = "<think>It shows.</think>\n<answer>A</answer>"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """In bf16, with the head tied to the embeddings, as Qwen2.5-VL-3B is published."""
    folder = save_qwen(tmp_path_factory.mktemp("base"), words=4)
    Vlm.from_pretrained(folder, dtype=torch.bfloat16).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def use(monkeypatch):
    """Run in this dtype, and train in it too if `on_gpu`."""
    monkeypatch.setattr("rcot.policy.local.NARROW", 8)

    def use(dtype, on_gpu=True):
        monkeypatch.setenv("RCOT_DTYPE", dtype)
        if on_gpu:
            precision = getattr(torch, dtype)
            monkeypatch.setattr("rcot.train.model.training_precision", lambda name: precision)

    return use


@pytest.fixture
def lab(train, smoke, tmp_path):
    task = Task(train[0], 1, Turn("verify", "a square", 0))
    view = smoke.view.but(keyframe_side=56, max_new_tokens=4)
    samples = [(task, Verdict("A", "It shows."))]
    settings = smoke.sft.but(steps=3, batch_size=1, learning_rate=1e-5, optimizer="adamw")

    @torch.no_grad()
    def scores(policy, model=None):
        """The log-probability of each token in the sample's reply."""
        chat = policy.chat
        inputs = chat.encode(policy.question(task.episode(), task.turn), REPLY)
        ids = chat.tokenizer.encode(REPLY)
        logits = (model or chat.model)(**inputs).logits[0, -len(ids) - 1 : -1]
        return logits.float().log_softmax(-1)[range(len(ids)), ids]

    def load(start, rank):
        set_seed(0)
        return TrainableModel(str(start), view, lora_rank=rank)

    def teach(start, rank, name):
        """The folder, and the scores before and after training."""
        student = load(start, rank)
        before = scores(student.policy)
        sft.make_trainer(student, samples, tmp_path / "run", settings, 0).train()
        student.model.eval()
        after = scores(student.policy)
        student.save(tmp_path / name)
        return tmp_path / name, before, after

    def reference(start, rank):
        """The scores that GRPO's KL term is measured from."""
        student = load(start, rank)
        rubric = RCOT_SEG.rubric(student.policy)
        trainer = grpo.make_trainer(
            student, [task], rubric, tmp_path / "run", smoke.grpo.but(kl=0.1), 0, stock=True
        )
        if trainer.ref_model is None:
            with use_adapter(student.model, "ref"):
                return scores(student.policy)
        half = student.precision != torch.float32
        with torch.autocast("cpu", student.precision if half else None, enabled=half):
            return scores(student.policy, trainer.ref_model)

    return SimpleNamespace(**locals())


def assert_same(found, before, after):
    """To within a twentieth of the little that was learnt."""
    learnt = (after - before).norm()
    assert learnt > 0 and (found - after).norm() <= learnt / 20


@pytest.mark.parametrize("rank", [0, 4])
@pytest.mark.parametrize(
    ("dtype", "on_gpu"), [(dtype, True) for dtype in DTYPES] + [("bfloat16", False)]
)
def test_a_saved_model_gives_the_trained_ones_log_probabilities(
    base, lab, use, dtype, on_gpu, rank
):
    use(dtype, on_gpu)
    folder, before, after = lab.teach(base, rank, "model")
    for saved in [folder, folder / "adapter"] if rank else [folder]:
        policy = rcot.load_policy(saved)
        assert policy.settings["dtype"] == f"torch.{dtype if on_gpu else 'float32'}"
        assert_same(lab.scores(policy), before, after)
        assert_same(lab.scores(lab.load(saved, rank).policy), before, after)
        assert_same(lab.reference(saved, rank), before, after)
    assert policy.chat.reply(policy.question(lab.task.episode(), lab.task.turn), 2).tokens


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("part", ["", "adapter"])
def test_training_of_another_kind_starts_from_all_that_was_learnt(
    base, lab, use, dtype, rank, part
):
    """The adapter has to be merged for that, so the model is compared in fp32."""
    use(dtype)
    first, *_ = lab.teach(base, 4, "first")
    fp32 = rcot.load_policy(first)
    before, after = (
        lab.scores(fp32, Vlm.from_pretrained(f, dtype=torch.float32)) for f in (base, first)
    )
    assert_same(lab.scores(lab.load(first / part, rank).policy), before, after)
    assert_same(lab.reference(first / part, rank), before, after)

    second, _, after = lab.teach(first / part, rank, "second")
    assert (second / "adapter").exists() == (rank > 0 and not part)
    for saved in filter(lambda folder: folder.exists(), (second, second / "adapter")):
        assert_same(lab.scores(rcot.load_policy(saved)), before, after)


@pytest.mark.parametrize(("dtype", "part"), [("float32", "adapter"), ("bfloat16", "")])
def test_an_adapter_that_goes_on_learning_holds_both_trainings(base, lab, use, dtype, part):
    use(dtype)
    first, *_ = lab.teach(base, 4, "first")
    second, before, after = lab.teach(first / part, 4, "second")
    shutil.rmtree(first)
    assert_same(lab.scores(rcot.load_policy(second / "adapter")), before, after)

    config = json.loads((second / "adapter/adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == base
    by_peft = PeftModel.from_pretrained(
        Vlm.from_pretrained(base, dtype=torch.float32), second / "adapter"
    )
    merged = Vlm.from_pretrained(second).state_dict()
    torch.testing.assert_close(by_peft.merge_and_unload().state_dict(), merged, rtol=0, atol=1e-8)


def test_an_adapter_on_a_fully_trained_model(base, lab, use):
    use("bfloat16")
    first, _, taught = lab.teach(base, 0, "first")
    second, before, after = lab.teach(first, 4, "second")
    assert torch.equal(before, taught)
    for saved in (second, second / "adapter"):
        assert_same(lab.scores(rcot.load_policy(saved)), before, after)


@pytest.mark.parametrize("fate", ["is no longer there", "has changed since"])
def test_an_adapter_whose_base_is_gone(base, lab, use, tmp_path, fate):
    use("bfloat16")
    start = shutil.copytree(base, tmp_path / "base")
    folder, before, after = lab.teach(start, 4, "model")
    shutil.rmtree(start)
    if "changed" in fate:
        save_qwen(start, words=4)
    folder = folder.rename(tmp_path / "moved")
    for saved in (folder, folder / "adapter"):
        assert_same(lab.scores(rcot.load_policy(saved)), before, after)
        assert_same(lab.scores(lab.load(saved, 4).policy), before, after)

    alone = (folder / "adapter").rename(tmp_path / "alone")
    with pytest.raises(rcot.InputError, match=f"{start}, which {fate}; set base_model_name"):
        rcot.load_policy(alone)
    assert rcot.load_policy(folder).settings["dtype"] == "torch.float32"


def test_a_checkpoint_without_a_record_keeps_its_fp32_weights(base, lab, use):
    use("bfloat16", on_gpu=False)
    folder, before, after = lab.teach(base, 0, "model")
    (folder / "rcot_weights.json").unlink()
    assert_same(lab.scores(rcot.load_policy(folder)), before, after)
    assert rcot.load_policy(base).chat.model.dtype == torch.bfloat16


def test_other_peoples_adapters_are_not_rounded_away(base, lab, use, tmp_path):
    use("bfloat16")
    config = LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, use_dora=True)
    get_peft_model(Vlm.from_pretrained(base), config).save_pretrained(tmp_path / "dora")
    layers = rcot.load_policy(tmp_path / "dora").chat.model.state_dict()
    assert any("lora_B" in name for name in layers)
    assert lab.load(tmp_path / "dora", config.r).precision == torch.float32


def test_a_continued_adapter_resumes_to_the_same_model(base, lab, use, tmp_path):
    use("bfloat16")
    first, before, _ = lab.teach(base, 4, "first")
    settings = lab.settings.but(steps=6, lora_rank=4)

    def run(name):
        sft.train_sft(first, lab.samples, tmp_path / name, settings, lab.view)
        return lab.scores(rcot.load_policy(tmp_path / name))

    whole = run("whole")
    killed = mock.patch.object(TrainableModel, "save", side_effect=KeyboardInterrupt)
    with killed, pytest.raises(KeyboardInterrupt):
        run("killed")
    shutil.rmtree(tmp_path / "killed/checkpoints/checkpoint-6")
    with mock.patch.object(
        Trainer, "training_step", autospec=True, side_effect=Trainer.training_step
    ) as step:
        assert torch.equal(run("killed"), whole) and not torch.equal(whole, before)
    assert step.call_count == 2


@pytest.mark.parametrize("rank", [0, 4])
def test_grpo_in_mixed_precision_starts_at_its_reference(base, lab, use, smoke, tmp_path, rank):
    use("bfloat16")
    first, *_ = lab.teach(base, rank, "first")
    recipe = RCOT_SEG.but(rewards={"letters": lambda attempt: sum(map(ord, attempt.reply))})
    settings = smoke.grpo.but(steps=1, batch_size=1, lora_rank=rank, kl=0.1)
    history = recipe.grpo(first, [lab.task], tmp_path / "second", settings, lab.view)
    last = history.last("kl", "grad_norm")
    assert last["kl"] == 0 and last["grad_norm"] > 0


def test_a_folder_holds_one_training(base, lab, tmp_path):
    folder, *_ = lab.teach(base, 4, "model")
    for start, out, cause in [
        (folder, folder, "is the model to start from"),
        (folder / "adapter", folder, "is the model to start from"),
        (folder, base, "holds a model that rcot did not write"),
    ]:
        with pytest.raises(rcot.InputError, match=cause):
            RCOT_SEG.sft(start, lab.samples, out, lab.settings, lab.view)
    lab.teach(base, 0, "model")
    assert not (folder / "adapter").exists()


@pytest.mark.parametrize("rank", [0, 4])
def test_a_gpu_without_bf16_scales_the_loss(base, lab, use, monkeypatch, tmp_path, rank):
    use("float16", on_gpu=False)
    monkeypatch.setattr("rcot.train.model.pick_device", lambda: torch.device("cuda", 0))
    student = lab.load(base, rank)
    assert {w.dtype for w in student.model.parameters() if w.requires_grad} == {torch.float32}
    found = fitting.arguments(lab.settings, tmp_path, 0, Compute(deepspeed=True), student.precision)
    assert (found["fp16"], found["bf16"]) == (True, False)
    assert found["deepspeed"]["fp16"] == {"enabled": "auto"}


@pytest.mark.parametrize(
    ("dtype", "rank", "corrected"),
    [("bfloat16", 0, False), ("bfloat16", 4, True), ("float32", 0, True)],
)
def test_rollouts_from_vllms_rounded_copy_are_corrected(base, lab, use, dtype, rank, corrected):
    """`_merge_lora` in trl/generation/vllm_generation.py rounds to the base weight's dtype."""
    use(dtype)
    options = grpo.sampler(lab.load(base, rank), Compute(vllm=True))
    assert options["vllm_importance_sampling_correction"] == corrected


def test_a_group_needs_no_float64_which_mps_lacks(base, lab):
    student = lab.load(base, 0)
    grades = iter([Grade({"r": 0.0}, 0), Grade({"r": 1.0}, 1)])
    with mock.patch.object(torch.Tensor, "double", side_effect=TypeError):
        group = rollouts.sample_group(student, lab.task, lambda *_: next(grades), 2, 1.0)
    for rollout in group.rollouts:
        assert sum(token.weight for token in rollout.tokens) == pytest.approx(rollout.advantage / 2)


def test_a_planners_adapter_keeps_a_small_update(tiny_qwen, smoke, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_qwen)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    for part in (LlamaForCausalLM(config), tokenizer):
        part.save_pretrained(tmp_path / "base")
    student = TrainablePlanner(str(tmp_path / "base"), smoke.view, lora_rank=2)
    learnt = get_peft_model_state_dict(student.model)
    for weight in learnt.values():
        weight += 1e-6
    expected = {name: weight.clone() for name, weight in learnt.items()}
    student.save(tmp_path / "planner")
    again = TrainablePlanner(str(tmp_path / "planner"), smoke.view)
    torch.testing.assert_close(get_peft_model_state_dict(again.model), expected, rtol=0, atol=0)
