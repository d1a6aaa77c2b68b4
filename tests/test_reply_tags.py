"""Tags that are tokens of their own, and chat templates that write a part of the reply.

llguidance marks each added token in angle brackets as special (`ByteTokenizer::from_tokenizer` in
its toktrie_hf_tokenizers/src/lib.rs). trl decodes rollouts with `skip_special_tokens=True`
(trl/trainer/grpo_trainer.py).
"""

from unittest import mock

import pytest
import torch
from tiny import CHAT_TEMPLATE, save_qwen
from transformers import GenerationMixin

import rcot
from rcot import Task
from rcot.policy import Episode
from rcot.policy.base import Ask
from rcot.policy.form import Form
from rcot.policy.local import LocalChat
from rcot.policy.replies import Canvas
from rcot.recipes import GRPO
from rcot.rewards import format_reward
from rcot.trace import Answer
from rcot.train import grpo, sft
from rcot.train.model import TrainableModel

TAGS = [f"<{end}{tag}>" for tag in ("think", "answer", "plan", "tool_call") for end in ("", "/")]

TURNS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for part in m.content %}"
    "{% if part.type != 'text' %}<|vision_start|><|image_pad|><|vision_end|>"
    "{% elif m.role == 'assistant' %}{{ part.text.split('</think>')[-1] }}"  # without its thought
    "{% else %}{{ part.text }}{% endif %}{% endfor %}<|im_end|>{{ '\\n' }}{% endfor %}"
)
OPENS = TURNS + "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n{% endif %}\n"
DROPS = TURNS + "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
KINDS = {
    "added": {"tags": TAGS},
    "special": {"special": TAGS},
    "only the opening tag": {"special": ["<think>"]},
    "opens": {"tags": TAGS, "template": OPENS},
    "opens as text": {"template": OPENS},
    "drops": {"special": TAGS, "template": DROPS},
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {
        kind: str(save_qwen(tmp_path_factory.mktemp("tags"), **options))
        for kind, options in KINDS.items()
    }


@pytest.mark.parametrize("sections", [("think",), ("plan", "think", "tool_call"), ()])
@pytest.mark.parametrize("kind", KINDS)
def test_a_constrained_reply_has_every_section(models, video, kind, sections):
    chat = LocalChat(models[kind])
    turn = Ask(options=("yes", "no"), sections=sections)
    form = Form.of(Episode(video, "Dark?", (1,)), turn, Canvas(1, 1, 1, 1), True, 150)
    for reply in chat.replies([["Dark?"], ["Is it light?"]], 150, form=form):
        assert format_reward(reply, (*sections, "answer")) == 1, reply
        assert not reply.cut_off


def test_the_grammar_uses_the_models_own_token_for_a_tag(models):
    chat = LocalChat(models["special"])
    assert chat.reply(["?"], 1, form=Form(("think",), {"enum": ["A"]})) == "<think>"


def test_a_token_that_the_grammar_refuses_is_an_error(tiny_qwen):
    chat = LocalChat(tiny_qwen)
    x = torch.tensor(chat.tokenizer.encode("x"))
    always_x = mock.patch.object(torch, "argmax", lambda *_, **__: x)
    with always_x, pytest.raises(rcot.PolicyError, match="constrained decoding failed"):
        chat.reply(["?"], 9, form=Form(("think",), {"enum": ["A"]}))


def test_control_tokens_stay_out_of_a_reply(tmp_path):
    chat = LocalChat(str(save_qwen(tmp_path, special=[*TAGS, "<s>", "</s>", "<end_of_turn>"])))
    chat.tokenizer.bos_token = "<s>"
    ids = chat.tokenizer.encode("<s><plan>a</plan><|image_pad|><end_of_turn></s>")
    assert chat.decode(ids) == "<plan>a</plan>"
    asked = chat.conversation(["Reply in <think>, not <|image_pad|>"])[0]["content"][0]["text"]
    assert asked == "Reply in <think>, not < |image_pad|>"


def test_a_free_reply_begins_where_the_template_would_have_it(models):
    chat = LocalChat(models["opens"])
    with mock.patch.object(chat.model, "generate", wraps=chat.model.generate) as generate:
        reply = chat.reply(["Dark?"], 3)
    prompt = chat.tokenizer.decode(generate.call_args.kwargs["input_ids"][0])
    assert prompt == "<|im_start|>user\nDark?<|im_end|>\n<|im_start|>assistant\n<think>\n"
    assert reply.startswith("<think>\n")


def test_another_template_is_left_alone(tiny_qwen):
    assert LocalChat(tiny_qwen).processor.chat_template == CHAT_TEMPLATE


@pytest.mark.parametrize("kind", ["opens", "drops"])
def test_sft_teaches_the_whole_reply(models, train, smoke, tmp_path, kind):
    student = TrainableModel(models[kind], smoke.view)
    task = Task(train[0], 1, Ask(sections=("plan", "think")))
    sample = (task, Answer("A", (("plan", "Look."), ("think", "It is."))))
    trainer = sft.make_trainer(student, [sample], tmp_path, smoke.sft, 0)
    batch = trainer.data_collator([student.row(*sample)])
    (ids,), (labels,) = batch["input_ids"], batch["labels"]
    reply = "<plan>Look.</plan>\n<think>It is.</think>\n<answer>A</answer><|im_end|>\n"
    assert student.processor.decode(ids[labels != -100]) == reply

    student.save(tmp_path / "model")
    saved = rcot.load_policy(tmp_path / "model")
    prompt = saved.chat.encode(saved.question(task.episode(), task.turn), saved.chat.opening)
    assert prompt["input_ids"][0].tolist() == ids[labels == -100].tolist()


@pytest.mark.parametrize("kind", ["special", "opens"])
def test_grpo_may_write_tags_and_is_rewarded_for_them(models, train, smoke, tmp_path, kind):
    student = TrainableModel(models[kind], smoke.view)
    reply = student.chat.tokenizer.encode("<think>It is.</think><answer>A</answer><|im_end|>")
    assert not set(reply) & set(student.banned_tokens)

    def generate(self, input_ids, **_):
        assert student.chat.tokenizer.decode(input_ids[0]).rstrip().endswith("assistant")
        return torch.cat([input_ids, torch.tensor([reply] * len(input_ids))], dim=1)

    rewards = {"format": GRPO.rewards["format"], "accuracy": lambda attempt: 0}
    rubric = GRPO.but(rewards=rewards).rubric()
    settings = smoke.grpo.but(steps=1, batch_size=1, rollouts=2, kl=0)
    trainer = grpo.make_trainer(
        student, [Task(train[0], 1, Ask())], rubric, tmp_path, settings, 0, stock=True
    )
    with mock.patch.object(GenerationMixin, "generate", generate):
        trainer.train()
    assert trainer.state.log_history[0]["rewards/format/mean"] == 1
