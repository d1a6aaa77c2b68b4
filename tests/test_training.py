import math

import pytest
import torch
from safetensors.torch import load_file
from transformers import Trainer, set_seed
from trl import GRPOTrainer

import rcot
from bench.grpo import Steps
from rcot.data.example import Kept
from rcot.recipes import RCOT_SEG
from rcot.recipes.rcot_seg.rewards import targets_reward
from rcot.recipes.rcot_seg.samples import keep
from rcot.runtime.config import Compute, Tracker
from rcot.trace import Grounding
from rcot.train import grpo, prefix_cache, sft
from rcot.train.history import History
from rcot.train.model import TrainableModel
from rcot.train.prefix_cache import ROW


@pytest.fixture
def tasks(taught):
    return [task for task, _ in taught]


@pytest.fixture
def settings(smoke):
    return smoke.grpo.but(steps=2, lora_rank=0, temperature=1.5, checks=0)


def make_trainer(student, tasks, *arguments, **options):
    return grpo.make_trainer(student, tasks, RCOT_SEG.rubric(student.policy), *arguments, **options)


def weights(folder):
    return load_file(f"{folder}/model.safetensors")


def changed(before, after):
    before, after = weights(before), weights(after)
    assert before.keys() == after.keys()
    return [name for name in before if not torch.equal(before[name], after[name])]


def test_the_loss_is_on_the_reply_alone(nano, taught, smoke, tmp_path):
    student, samples = TrainableModel(nano, smoke.view), keep(taught)
    rows = [student.row(*sample) for sample in samples[:5]]
    replies = [row["completion"][0]["content"][0]["text"] + " <|end|>" for row in rows]
    batch = sft.make_trainer(student, samples, tmp_path, smoke.sft, 0).data_collator(rows)
    assert [student.processor.decode(row[row != -100]) for row in batch["labels"]] == replies


@pytest.mark.parametrize(("model", "rank"), [("nano", 0), ("nano", 4), ("tiny_qwen", 4)])
def test_sft_learns_and_saves_a_policy(request, model, rank, taught, smoke, tmp_path):
    start, settings = (
        request.getfixturevalue(model),
        smoke.sft.but(steps=8, lora_rank=rank, learning_rate=1e-3),
    )
    view = smoke.view.but(frames=5)
    _, losses = sft.train_sft(start, keep(taught)[:4], tmp_path, settings, view).curve("loss")
    assert losses[-1] < losses[0]
    names = changed(start, tmp_path)
    assert names and not any("visual" in name for name in names)
    assert any("embed_tokens" in name for name in names) == (rank == 0)
    assert rcot.load_policy(tmp_path).settings["frames"] == 5


def test_a_prompt_past_the_context_names_its_sample(nano, taught, smoke, tmp_path):
    student, samples = TrainableModel(nano, smoke.view), keep(taught)[:2]
    student.model.config.get_text_config().max_position_embeddings = 16
    with pytest.raises(rcot.InputError, match=f"{samples[0][0].example.query}.*reads 16 tokens"):
        sft.make_trainer(student, samples, tmp_path, smoke.sft, 0)


def test_nothing_kept_is_an_error(nano, smoke, tmp_path):
    with pytest.raises(rcot.InputError, match="nothing to train on"):
        sft.train_sft(nano, [], tmp_path, smoke.sft, smoke.view)


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["sft", "grpo", "grpo with LoRA"])
def test_killed_training_resumes_to_the_same_weights(
    stage, nano, taught, tasks, smoke, settings, tmp_path, monkeypatch
):
    def run(folder):
        if stage == "sft":
            return sft.train_sft(nano, keep(taught)[:6], folder, smoke.sft.but(steps=6), smoke.view)
        own = settings.but(steps=6, optimizer="muon", lora_rank=4 * ("LoRA" in stage))
        return RCOT_SEG.grpo(nano, tasks, folder, own, smoke.view)

    whole = run(tmp_path / "whole")
    step, taken = Trainer.training_step, []

    def stop_once(*args, **kwargs):
        taken.append(1)
        if len(taken) == 6:
            raise KeyboardInterrupt
        return step(*args, **kwargs)

    monkeypatch.setattr(Trainer, "training_step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "killed")
    (tmp_path / "killed/checkpoints/checkpoint-5").mkdir()  # as if it had died while saving
    resumed = run(tmp_path / "killed")
    assert repr(resumed) == repr(whole)
    assert len(taken) == 6 + 2
    assert changed(nano, tmp_path / "whole") and not changed(
        tmp_path / "whole", tmp_path / "killed"
    )


def test_a_checkpoint_made_with_other_settings_is_refused(
    nano, taught, smoke, tmp_path, monkeypatch
):
    monkeypatch.setattr(TrainableModel, "save", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sft.train_sft(nano, keep(taught), tmp_path, smoke.sft.but(steps=1), smoke.view)
    with pytest.raises(rcot.InputError, match="other learning_rate"):
        sft.train_sft(
            nano, keep(taught), tmp_path, smoke.sft.but(steps=1, learning_rate=1), smoke.view
        )


def test_grpo_logs_each_part_and_checks_on_validation_data(nano, tasks, smoke, settings, tmp_path):
    own, seen = settings.but(batch_size=8, checks=2), []

    def check(policy):
        seen.append(policy.chat.model.training)
        return {"score": len(seen)}

    history = RCOT_SEG.grpo(nano, tasks, tmp_path, own, smoke.view, check=check)
    assert history.curve("val/score") == ([0, 1, 2], [1, 2, 3]) and not any(seen)
    parts = [f"rewards/{name}/mean" for name in ("format", "keyframe", "answer", "targets")]
    keys = [*parts, "kl", "completions/mean_length", "frac_reward_zero_std", "grad_norm"]
    assert list(history.last(*keys)) == keys
    assert all(math.isfinite(value) for row in history.rows for value in row.values())


@pytest.mark.slow
def test_grpo_raises_the_reward(nano, tasks, smoke, settings, tmp_path):
    some = [task for task in tasks if task.turn.step == "scan" and task.example.evidence][:4]
    own = settings.but(steps=12, batch_size=4, rollouts=8, optimizer="muon", learning_rate=1e-3)
    history = RCOT_SEG.grpo(nano.replace("final", "base"), some, tmp_path, own, smoke.view)
    _, reward = history.curve("reward")
    assert sum(reward[-3:]) / 3 > sum(reward[:2]) / 2 + 0.1


def test_groups_with_equal_rewards_change_nothing(nano, tasks, smoke, settings, tmp_path):
    history = RCOT_SEG.but(rewards={"constant": lambda _: 1.0}).grpo(
        nano, tasks, tmp_path, settings.but(kl=0), smoke.view
    )
    assert history.last("frac_reward_zero_std", "grad_norm") == {
        "frac_reward_zero_std": 1,
        "grad_norm": 0,
    }
    assert not changed(nano, tmp_path)


def test_the_history_says_what_gave_no_prompt(nano, tasks, smoke, settings, tmp_path):
    recipe = RCOT_SEG.but(prompts=lambda *_: Kept(tasks[:1], ["no track follows the cup"]))
    recipe.grpo(nano, [], tmp_path, settings.but(steps=1, batch_size=1, kl=0), smoke.view)
    assert History.load(tmp_path).left_out == ("no track follows the cup",)


def test_a_failing_reward_is_raised(nano, tasks, smoke, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(rcot.rewards, "format_reward", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        RCOT_SEG.grpo(nano, tasks, tmp_path, settings.but(temperature=0.5), smoke.view)


@pytest.mark.parametrize(
    ("rank", "accumulation", "checkpointing", "trl"),
    [
        (0, 2, False, {"beta": 0.0}),
        (
            0,
            1,
            False,
            {"loss_type": "dapo", "epsilon_high": 0.28, "top_k": 20, "scale_rewards": "batch"},
        ),
        (4, 2, False, {}),
        (0, 2, True, {"loss_type": "dr_grpo", "num_iterations": 2, "top_entropy_quantile": 0.5}),
    ],
)
@pytest.mark.slow
def test_shared_prompts_give_stock_trls_rollouts_and_gradients(
    nano, tasks, smoke, settings, tmp_path, rank, accumulation, checkpointing, trl
):
    """With prompts of several lengths; accumulation also shuffles the groups apart."""
    own = settings.but(steps=1, batch_size=4, lora_rank=rank, accumulation=accumulation, trl=trl)
    compute, found = Compute(checkpointing=checkpointing), []
    for stock in (True, False):
        set_seed(0)
        student = TrainableModel(nano, smoke.view, lora_rank=rank)
        trainer = make_trainer(student, tasks, tmp_path, own, 0, compute=compute, stock=stock)
        assert (type(trainer) is GRPOTrainer) == stock
        trainer.add_callback(kept := Steps())
        trainer.train()
        found.append((kept.gradient, trainer.state.log_history[0]))
    (theirs, their_log), (ours, our_log) = found
    assert theirs.norm() > 0 and (ours - theirs).norm() < 1e-4 * theirs.norm()
    for key in (
        "reward",
        "completions/mean_length",
        "num_tokens",
        *["entropy"] * ("beta" not in trl),
    ):
        assert our_log[key] == pytest.approx(their_log[key], rel=1e-4)


def test_without_a_kl_term_only_rollouts_with_an_advantage_get_a_pass(
    nano, tasks, smoke, settings, tmp_path, monkeypatch
):
    student, passed = TrainableModel(nano, smoke.view), []
    pack = prefix_cache.pack
    monkeypatch.setattr(prefix_cache, "pack", lambda *a: passed.append(len(a[2])) or pack(*a))
    own = settings.but(steps=1, batch_size=8, kl=0, temperature=1)
    (trainer := make_trainer(student, tasks, tmp_path, own, 0)).train()
    assert 0 < sum(map(bool, trainer._logs["advantages"])) == sum(passed) < 8 * own.rollouts


def test_replies_that_begin_alike_share_their_places():
    ids = torch.tensor([[5, 6]])
    prompts = {"input_ids": ids, "attention_mask": ids * 0 + 1, "position_ids": ids.expand(3, 1, 2)}
    replies = torch.tensor([[7, 8, 9], [7, 8, 9], [7, 3, -100]])
    packed, (_, places) = prefix_cache.pack(prompts, torch.zeros(3).long(), replies, torch.float32)
    assert packed["input_ids"].tolist() == [[5, 6, 7, 8, 7]]
    assert packed["shift_labels"].tolist() == [[-100, 7, 8, 9, 3]]
    assert places[replies >= 0].tolist() == [1, 2, 3, 1, 2, 3, 1, 4]
    assert (packed["attention_mask"][0, 0, 4] == 0).tolist() == [True, True, False, False, True]


def test_rejection_sampling_imitates_the_best_of_each_group(nano, tasks, smoke, settings, tmp_path):
    student, scores = TrainableModel(nano, smoke.view), [0, 2, 1, 2, 3, 3, 3, 3]
    trainer = make_trainer(student, tasks, tmp_path, settings.but(rejection=True), 0)
    trainer._calculate_rewards = lambda *_: torch.tensor(scores).float()[:, None].expand(-1, 5)
    trainer.model.train()
    batch = trainer._generate_and_score_completions([ROW | {"task": n // 4} for n in range(8)])
    assert batch["advantages"].tolist() == [0, 1, 0, 1, 0, 0, 0, 0]


def test_an_option_that_the_prefix_cache_does_not_know_has_trl_do_the_passes(
    nano, tasks, smoke, settings, tmp_path
):
    own = settings.but(trl={"log_completions": True, "generation_kwargs": {"top_k": 3}})
    student = TrainableModel(nano, smoke.view)
    trainer = make_trainer(student, tasks, tmp_path, own, 0)
    assert type(trainer) is GRPOTrainer and trainer.args.log_completions
    assert trainer.generation_config.suppress_tokens == student.banned_tokens


def test_trl_s_options_reach_sft_and_a_wrong_one_is_named(nano, taught, smoke, tmp_path):
    def make(**trl):
        student = TrainableModel(nano, smoke.view)
        return sft.make_trainer(student, keep(taught), tmp_path, smoke.sft.but(trl=trl), 0)

    assert make(lr_scheduler_type="cosine").args.lr_scheduler_type == "cosine"
    with pytest.raises(rcot.InputError, match="no option weight_dekay; is it weight_decay"):
        make(weight_dekay=0.1)
    with pytest.raises(rcot.InputError, match="set steps"):
        make(max_steps=3)


def test_the_loss_pass_scores_each_rollout_as_the_loop_would(
    nano, tasks, smoke, settings, tmp_path
):
    """Padding, positions and pixels must all be right, in a batch of one frame and of many."""
    student = TrainableModel(nano, smoke.view)
    trainer = make_trainer(student, tasks, tmp_path, settings.but(rollouts=2, temperature=1), 0)
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    chosen = [tasks[0], tasks[0], tasks[1], tasks[1]]
    batch = trainer._generate_and_score_completions([ROW | {"task": n} for n in (0, 0, 1, 1)])
    for row, task in enumerate(chosen):
        reply = batch["completion_ids"][row][batch["completion_mask"][row].bool()]
        policy, episode = student.policy, task.episode()
        message = policy.question(episode, task.turn)
        inputs = student.chat.encode(message, " " + student.processor.decode(reply))
        with torch.no_grad():
            alone = student.model(**inputs).logits[0, -len(reply) - 1 : -1].log_softmax(-1)
        expected = alone.gather(1, reply[:, None])[:, 0]
        torch.testing.assert_close(
            batch["ref_per_token_logps"][row, : len(reply)], expected, atol=1e-3, rtol=0
        )


def test_an_image_placeholder_is_never_sampled(tiny_qwen, tasks, smoke, settings, tmp_path):
    student = TrainableModel(tiny_qwen, smoke.view)
    student.policy.max_new_tokens = 4
    bias = torch.zeros(student.model.lm_head.out_features)
    bias[student.model.config.image_token_id] = 100
    student.model.lm_head.register_forward_hook(lambda *args: args[-1] + bias)
    trainer = make_trainer(student, tasks, tmp_path, settings.but(steps=1), 0)
    assert trainer.train().global_step == 1


@pytest.mark.weights
def test_the_reward_on_sam2s_masks(nano, tasks, smoke):
    task = next(
        t
        for t in tasks
        if t.turn.step == "ground"
        and t.example.kind == "several"
        and t.turn.frame in t.example.evidence
    )
    tracker = Tracker(model="facebook/sam2.1-hiera-tiny", quality="draft")
    true = task.example.targets(task.keyframe)

    def score(targets, hungarian=True):
        attempt = rcot.Attempt(task.example, "", Grounding(targets), (), task.turn)
        return targets_reward(attempt, hungarian, tracker)

    assert score(true[::-1]) > 0.7 and score(true[::-1], hungarian=False) < 0.5
    assert score(true[:1]) == pytest.approx(1 / len(true), abs=0.15)
    assert score(()) == 0
