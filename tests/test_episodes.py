"""GRPO on whole episodes."""

from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from transformers import (
    AutoConfig,
    AutoModelForImageTextToText,
    AutoProcessor,
    Trainer,
    TrainerCallback,
    set_seed,
)

import rcot
from rcot import aks
from rcot.eval.registry import MASKS
from rcot.loop import Run, run_loop
from rcot.policy import Chat, Episode, VLMPolicy
from rcot.policy.tool import Tool
from rcot.recipes import GRPO, RCOT_SEG
from rcot.recipes.rcot_seg import from_settings
from rcot.recipes.rcot_seg.prompts import unseen
from rcot.runtime.config import Compute, Weights, load_params
from rcot.trace import Grounding
from rcot.train import episodes as episodes_module
from rcot.train import grpo
from rcot.train.episode_rewards import image_tokens, j_and_f, keyframe_iou, looks
from rcot.train.episodes import Episodes, FinishedEpisode
from rcot.train.model import TrainableModel
from rcot.train.rollouts import episode_log_probabilities, sample_episodes
from rcot.train.saved_rollouts import read_rollouts

ROOT = Path(__file__).parent.parent
SFT = str(ROOT / "reports/checkpoints/sft")
BOXES_LESS_LOOKS = Episodes({"iou": keyframe_iou, "looks": rcot.Reward(looks, -0.05)}, False)


@pytest.fixture(scope="module")
def view():
    return load_params(ROOT / "params.yaml", "laptop").profile.view


@pytest.fixture
def settings(smoke):
    return smoke.grpo.but(
        steps=1, batch_size=2, accumulation=1, rollouts=3, lora_rank=0, kl=0, checks=0
    )


@dataclass(frozen=True)
class Babble(Tool):
    """Any reply will do, so that a model with random weights can take this step."""

    step: str = "babble"
    said: str = ""

    def prompt(self, episode):
        if self.frame is None:
            return [f"You said {self.said}. Go on."]
        return [self.frame, Image.new("RGB", (56, 84), "red"), episode.query]

    def parse(self, reply, episode):
        return reply


def babble(run):
    """From one to three replies. Each later prompt has no picture, and holds the reply before."""
    said = run.policy.ask(run.episode, Babble(frame=1))
    for _ in range(sum(map(ord, said)) % 3):
        said = run.policy.ask(run.episode, Babble(said=said))
    run.draft.grounding = Grounding(())


def letters(episode):
    return sum(ord(c) % 7 for call in episode.trace.calls for c in call.reply)


class Replay(Chat):
    """Gives back an episode's replies, and notes what it was asked."""

    def __init__(self, chat, replies):
        self.texts = iter([chat.decode(ids) for ids in replies])
        self.seen_size = chat.seen_size
        self.coordinates = chat.coordinates
        self.messages = []

    def reply(self, message, max_new_tokens):
        self.messages.append(message)
        return next(self.texts)


def naive_loss(student, recipe, groups, temperature, by_token):
    """GRPO as the paper writes it, with one plain pass for each reply. It uses no trainer code.

    `groups` have, for each episode, its example and the token ids of each of its replies.
    """
    terms = []
    for group in groups:
        rewards = []
        log_probs = []
        for example, replies in group:
            replay = Replay(student.chat, replies)
            video = example.open()
            episode = Episode(video, example.query, video.sample(student.policy.codec.frames))
            policy = VLMPolicy(replay, codec=student.policy.codec)
            trace, _ = run_loop(recipe.loop, Run(policy, episode), {})
            assert len(replay.messages) == len(replies)
            if trace.outcome == "failed":
                rewards.append(-1.0)
            elif recipe.loop is babble:
                rewards.append(letters(FinishedEpisode(example, trace, video)))
            else:
                row = MASKS.measure(example, trace, rcot.Masks(video))
                rewards.append(row["box_iou"] - 0.05 * len(trace.calls))

            tokens = []
            for message, ids in zip(replay.messages, replies, strict=True):
                inputs = dict(student.chat.encode(message))
                reply = torch.tensor([ids])
                fills = {"input_ids": reply, "attention_mask": reply * 0 + 1}
                for key in ("input_ids", "attention_mask", "mm_token_type_ids"):
                    if key in inputs:
                        inputs[key] = torch.cat([inputs[key], fills.get(key, reply * 0)], dim=1)
                logits = student.model(**inputs).logits[0, -len(ids) - 1 : -1] / temperature
                tokens += [row.log_softmax(0)[id_] for row, id_ in zip(logits, ids, strict=True)]
            log_probs.append(torch.stack(tokens))
        rewards = torch.tensor(rewards, dtype=torch.float32)
        advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-4)
        terms += zip(advantages, log_probs, strict=True)
    if by_token:
        return -sum(a * log_p.sum() for a, log_p in terms) / sum(len(log_p) for _, log_p in terms)
    return -sum(a * log_p.mean() for a, log_p in terms) / len(terms)


def gradient(model):
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    return torch.cat([weight.grad.flatten() for weight in trained])


def compare_gradients(start, recipe, examples, settings, view, folder, stock=False):
    """Take one step with the trainer, and hold its gradient to the naive one."""

    def load():
        set_seed(0)
        return TrainableModel(start, view, lora_rank=settings.lora_rank)

    class Keep(TrainerCallback):
        def on_pre_optimizer_step(self, *_, **__):
            self.gradient = gradient(student.model)

    student = load()
    settings = settings.but(trl=settings.trl | {"max_grad_norm": 0})
    tasks = recipe.episode_tasks(examples, view.frames)
    options = {"episodes": recipe.episodes, "loop": recipe.loop, "stock": stock}
    trainer = grpo.make_trainer(student, tasks, recipe.rubric(), folder, settings, 0, **options)
    trainer.add_callback(kept := Keep())
    trainer.train()

    played = [(e.truth, [reply.ids for reply in e.replies]) for e in trainer._finished]
    size = settings.rollouts
    groups = [played[first : first + size] for first in range(0, len(played), size)]
    naive = load()
    by_token = settings.trl.get("loss_type") == "dapo"
    naive_loss(naive, recipe, groups, settings.temperature, by_token).backward()
    expected = gradient(naive.model)
    assert expected.norm() > 0
    assert (kept.gradient - expected).norm() < 1e-3 * expected.norm()
    return student, [replies for _, replies in played]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stock", "changes"),
    [
        (False, {"trl": {"loss_type": "dapo"}, "batch_size": 3}),
        (True, {"lora_rank": 4, "accumulation": 2}),
    ],
)
def test_the_gradient_is_that_of_a_naive_implementation(
    train, settings, view, tmp_path, stock, changes
):
    recipe = RCOT_SEG.but(episodes=BOXES_LESS_LOOKS)
    own = settings.but(temperature=1.3, **changes)
    _, played = compare_gradients(SFT, recipe, train, own, view, tmp_path, stock)
    assert len({len(replies) for replies in played}) > 1


def test_a_loop_with_a_tool_is_trained_on_the_tokens_as_sampled(
    tiny_qwen, train, settings, view, tmp_path
):
    recipe = rcot.Recipe("mine", loop=babble, episodes=Episodes({"letters": letters}, False))
    short = view.but(max_new_tokens=5)
    with pytest.MonkeyPatch.context() as patch:  # a reply that is cut off will do too
        patch.setattr(VLMPolicy, "_parse", lambda self, reply, *_: str(reply))
        student, played = compare_gradients(tiny_qwen, recipe, train, settings, short, tmp_path)
    assert len({len(replies) for replies in played}) > 1
    replies = [list(ids) for replies in played for ids in replies]
    encode = student.chat.tokenizer.encode
    assert any(encode(student.chat.decode(ids)) != ids for ids in replies)


@pytest.mark.weights
def test_smolvlm_s_gradient_too(train, settings, view, tmp_path, monkeypatch):
    """With its real processor, and small random weights."""
    name = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    config = AutoConfig.from_pretrained(name)
    small = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    config.vision_config.update(small | {"num_attention_heads": 1})
    config.text_config.update(small | {"num_attention_heads": 1, "num_key_value_heads": 1})
    start = tmp_path / "start"
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config).save_pretrained(start)
    AutoProcessor.from_pretrained(name).save_pretrained(start)

    monkeypatch.setattr(VLMPolicy, "_parse", lambda self, reply, *_: str(reply))
    recipe = rcot.Recipe("mine", loop=babble, episodes=Episodes({"letters": letters}, False))
    own = settings.but(lora_rank=4, rollouts=2)
    compare_gradients(str(start), recipe, train, own, view.but(max_new_tokens=4), tmp_path)


def test_a_reward_for_masks_has_them_tracked_and_saved(train, settings, view, tiny_sam2, tmp_path):
    tracker = {"model": tiny_sam2, "quality": "draft"}
    recipe = RCOT_SEG.but(episodes=Episodes({"JF": j_and_f}, False, max_rounds=0, tracker=tracker))
    expression = next(e for e in train if e.kind == "grows")
    own = settings.but(batch_size=1, rollouts=2, temperature=0.01)
    recipe.grpo(SFT, [expression], tmp_path, own, view)
    rollout = read_rollouts(tmp_path)[0].rollouts[0]
    options = {"keyframe": rollout.frame, "boxes": rollout.targets, "quality": "draft"}
    masks = rcot.track(expression.open(), tracker=tiny_sam2, **options)
    j, f = rcot.metrics.j_and_f(expression.truth(), masks)
    assert rollout.rewards == {"JF": pytest.approx((j.mean() + f.mean()) / 2)}
    assert rollout.outlines


@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_weights_and_saved_groups(
    train, settings, view, tmp_path, monkeypatch
):
    recipe = RCOT_SEG.but(episodes=Episodes({"iou": keyframe_iou}))
    own = settings.but(steps=6, batch_size=1, lora_rank=4, kl=0.02, learning_rate=1e-3)
    whole = recipe.grpo(SFT, train, tmp_path / "whole", own, view)
    step = Trainer.training_step
    taken = []

    def stop_once(*args, **kwargs):
        taken.append(1)
        if len(taken) == 6:
            raise KeyboardInterrupt
        return step(*args, **kwargs)

    monkeypatch.setattr(Trainer, "training_step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        recipe.grpo(SFT, train, tmp_path / "killed", own, view)
    assert len(read_rollouts(tmp_path / "killed")) == 5  # the checkpoint is that of step 4
    other = recipe.but(episodes=Episodes({"iou": keyframe_iou}, failure=-2))
    with pytest.raises(rcot.InputError, match="other rewards"):
        other.grpo(SFT, train, tmp_path / "killed", own, view)

    assert recipe.grpo(SFT, train, tmp_path / "killed", own, view) == whole
    assert len(taken) == 6 + 2 and whole.last("kl")["kl"] > 0
    for name in ("model.safetensors", "rollouts.jsonl"):
        assert (tmp_path / "killed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    before, after = (load_file(Path(f, "model.safetensors")) for f in (SFT, tmp_path / "whole"))
    assert any(not torch.equal(before[name], after[name]) for name in before)


def test_a_failed_episode_gets_the_stated_reward_and_is_counted(train, settings, view, tmp_path):
    started = []

    def fails_once(run):
        started.append(run)
        is_second = len(started) == 2
        aks.locate(run)
        if is_second:
            raise rcot.PolicyError("no luck")

    episodes = Episodes({"one": lambda episode: 1}, step_rewards=False, failure=-0.5)
    recipe = RCOT_SEG.but(loop=fails_once, episodes=episodes)
    own = settings.but(batch_size=1, rollouts=4, temperature=0.1)
    history = recipe.grpo(SFT, train, tmp_path, own, view)
    logged = history.last("episodes/failed", "rewards/failure/mean", "rewards/one/mean", "reward")
    assert list(logged.values()) == [0.25, -0.125, 0.75, 0.625]

    (group,) = read_rollouts(tmp_path)
    assert [rollout.advantage for rollout in group.rollouts] == pytest.approx(
        [0.5, -1.5, 0.5, 0.5], abs=1e-3
    )
    failed = group.rollouts[1]
    assert (failed.outcome, failed.rewards) == ("failed", {"failure": -0.5})
    assert failed.replies[0].step == "scan"


@pytest.fixture(scope="module")
def group(train, view):
    """Four episodes that the committed model gets right, at a low temperature."""
    torch.manual_seed(0)
    student = TrainableModel(SFT.replace("checkpoints/sft", "checkpoints/final"), view)
    expression = next(e for e in train if e.kind == "grows")
    recipe = RCOT_SEG.but(episodes=Episodes())
    return student, sample_episodes(student, recipe, expression, 4, temperature=0.1)


def test_sampling_runs_the_loop_of_inference(group, nano):
    student, (episode, *_) = group
    video = episode.video
    asked = Episode(video, episode.truth.query, video.sample(6))
    trace, _ = run_loop(aks.locate, Run(rcot.load_policy(nano), asked), {})
    assert episode.trace.calls[0].prompt == trace.calls[0].prompt
    assert [call.step for call in episode.trace.calls] == ["scan", "verify", "ground"]
    assert looks(episode) == 3
    assert image_tokens(episode) == 6 * 3**2 + 2 * 4**2
    log_probs = episode_log_probabilities(student, episode)
    assert len(log_probs) == sum(call.tokens[1] for call in episode.trace.calls)
    assert log_probs.mean() > -0.3


def test_a_step_s_reward_adds_its_mean_over_the_replies_that_it_scores(group):
    _, (episode, *_) = group
    by_step = {"scan": 1.0, "verify": 2.0, "ground": 6.0}
    rewards = {
        "every": lambda attempt: by_step[attempt.step],
        "late": rcot.Reward(lambda attempt: by_step[attempt.step], 0.5, ["verify", "ground"]),
        "never": rcot.Reward(lambda attempt: 1 / 0, steps=["reselect"]),
    }
    cost = {"looks": rcot.Reward(looks, -1)}
    mixed = RCOT_SEG.but(rewards=rewards, episodes=Episodes(cost))
    assert mixed.judge_episode(episode) == {"looks": -3, "every": 3, "late": 2}
    assert mixed.but(episodes=Episodes(cost, False)).judge_episode(episode) == {"looks": -3}

    usual = RCOT_SEG.but(episodes=Episodes()).judge_episode(episode)
    assert (usual["format"], usual["keyframe"], usual["answer"]) == (1, 1, 1)
    with pytest.raises(ValueError, match="the reward odd gave nan"):
        RCOT_SEG.but(episodes=Episodes({"odd": lambda _: float("nan")})).judge_episode(episode)


def test_masks_are_made_once_if_read_and_are_scored_as_in_evaluation(group, monkeypatch):
    _, (sampled, *_) = group
    expression = sampled.truth
    tracked = []

    class Shifted:
        def track(self, video, prompts, encounters):
            tracked.append(prompts)
            masks = rcot.Masks(video)
            for frame in range(len(video)):
                masks[frame] = torch.tensor(expression.mask(frame)).roll(4, 1).numpy()
            return masks

    monkeypatch.setattr(episodes_module, "load_tracker", lambda *_: Shifted())
    tracker = Episodes(tracker={"model": "any", "quality": "draft"}).tracker
    episode = FinishedEpisode(expression, sampled.trace, sampled.video, tracker=tracker)
    iou = keyframe_iou(episode)
    assert not tracked

    row = MASKS.measure(expression, episode.trace, episode.masks)
    assert j_and_f(episode) == pytest.approx(row["JF"]) and 0.3 < row["JF"] < 0.9
    assert iou == row["box_iou"] > 0.5
    assert tracked == [{episode.trace.keyframe: {1: episode.trace.grounding.targets[0]}}]
    with pytest.raises(rcot.InputError, match="needs a tracker"):
        j_and_f(sampled)


def test_finding_nothing_is_right_only_if_the_video_has_no_target(train):
    def score(expression):
        video = expression.open()
        trace = rcot.Trace(
            query="it", outcome="absent", video=video.info, keyframe=0, grounding=Grounding(())
        )
        return keyframe_iou(FinishedEpisode(expression, trace, video))

    enters_later = next(e for e in train if e.has_target and not e.targets(0))
    assert score(enters_later) == 0
    assert score(next(e for e in train if not e.has_target)) == 1


def test_a_loop_for_questions(settings, tmp_path):
    from rcot.data.shapes.questions import write_questions
    from rcot.eval.registry import BENCHMARKS

    def ask_twice(run):
        for _ in range(2):
            run.draft.answer = run.policy.ask(run.episode, run.question)

    write_questions(tmp_path / "questions", {"train": 1}, seed=0)
    questions = BENCHMARKS["shapes-qa"].examples(tmp_path / "questions", "train")
    right = {"right": lambda episode: episode.trace.answer.value == episode.truth.answer}
    recipe = GRPO.but(loop=ask_twice, episodes=Episodes(right))
    view = load_params(ROOT / "params.yaml", "laptop").profile.qa.view
    start = ROOT / "reports/checkpoints/qa_base"
    history = recipe.grpo(start, questions, tmp_path / "model", settings.but(batch_size=1), view)
    assert history.last("episodes/replies")["episodes/replies"] >= 2
    assert rcot.load_policy(tmp_path / "model").codec.sections == ("think",)


def test_params_turn_episodes_on(train):
    params = load_params(ROOT / "params.yaml", "laptop").profile
    settings = params.ablations.episodes.but(
        steps=1, batch_size=8, episodes={"rewards": {"keyframe_iou": 1, "looks": -0.02}}
    )
    assert from_settings(settings).episodes == Episodes(
        {"keyframe_iou": rcot.Reward(keyframe_iou), "looks": rcot.Reward(looks, -0.02)}
    )
    assert len(unseen(train, [], settings)) == 8
    with pytest.raises(ValueError, match="look_costs are trained with the settings in `episodes`"):
        params.ablations.but(episodes=None)
    with pytest.raises(ValueError, match="j_and_f needs a tracker"):
        params.grpo.but(episodes={"rewards": {"j_and_f": 1}})


def test_a_model_s_key_follows_its_loop_and_its_episodes(train, settings, view):
    recipe = RCOT_SEG.but(episodes=BOXES_LESS_LOOKS)
    recipes = [
        RCOT_SEG,
        recipe,
        recipe.but(loop=babble),
        recipe.but(episodes=Episodes({"iou": keyframe_iou}, False)),
    ]
    keys = [rcot.Model(each, settings, train, SFT, view).key() for each in (*recipes, recipe.but())]
    assert len(set(keys)) == 4 and keys[1] == keys[-1]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Episodes(keyframe_iou), "need names"),
        (lambda: Episodes({"iou": 1.0}), "a reward is a function"),
        (lambda: Episodes({"iou": rcot.Reward(looks, steps="scan")}), "has no steps"),
        (lambda: Episodes(failure=float("inf")), "finite number"),
        (lambda: Episodes(max_rounds=-1), "max_rounds must be 0 or more"),
        (lambda: Episodes(tracker={"model": "any", "quality": "daft"}), "unknown quality"),
        (lambda: RCOT_SEG.but(episodes={"iou": keyframe_iou}), "is an rcot.Episodes"),
        (lambda: RCOT_SEG.but(episodes=Episodes(step_rewards=False)), "have no reward"),
        (lambda: RCOT_SEG.but(episodes=Episodes({"format": looks})), "two rewards named format"),
        (lambda: RCOT_SEG.but(episodes=Episodes(), weights=Weights()), "token weights"),
    ],
)
def test_a_part_that_cannot_be_used(make, cause):
    with pytest.raises(rcot.InputError, match=cause):
        make()


def test_a_training_that_cannot_be_done(train, settings, view, tmp_path):
    recipe = RCOT_SEG.but(episodes=Episodes())
    with pytest.raises(rcot.InputError, match="vLLM"):
        recipe.grpo(SFT, train, tmp_path, settings, view, compute=Compute(vllm=True))
    with pytest.raises(rcot.InputError, match="no examples"):
        recipe.grpo(SFT, [], tmp_path, settings, view)
    assert not list(tmp_path.iterdir())

    def silent(run):
        run.draft.grounding = Grounding(())

    with pytest.raises(rcot.InputError, match=r"train-0.*the loop asked the model nothing"):
        recipe.but(loop=silent).grpo(SFT, train, tmp_path, settings, view)
