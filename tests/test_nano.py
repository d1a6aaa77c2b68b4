import random

import pytest
import torch

import rcot
from rcot.data.shapes.scene import SceneVideo
from rcot.data.shapes.script import make_scene
from rcot.policy.base import Episode, Turn
from rcot.policy.local import LocalChat, saved_codec
from rcot.policy.vlm import VLMPolicy
from rcot.train.muon import _orthogonalise
from rcot.train.nano import lessons, pretrain
from rcot.train.nano.batches import IGNORED, Batches
from rcot.train.nano.model import IDS, IMAGE


def test_a_packed_question_is_answered_as_if_it_stood_alone(nano):
    chat, codec = LocalChat(nano, torch.float32), saved_codec(nano)
    scene, frames = make_scene(random.Random(0)), (1, 3, 5)
    asked = [
        ("scan the red square", "<answer> 1 </answer>"),
        ("scan the blue circle think", "<think>"),
    ]
    batches = Batches(chat.processor.image_processor, codec, 1, 0, chat.model.model.visual)
    pictures = batches.pictures([(scene, frame) for frame in frames], "scan")
    batch = batches.questions(pictures, [[1, 2, 3]], [asked])
    text, episode = batch.text, Episode(SceneVideo(scene), "the blue circle", frames)
    with torch.no_grad():
        embeddings = chat.model.get_input_embeddings()(text.ids)
        embeddings[text.ids == IDS[IMAGE]] = batch.features
        packed = chat.model(
            inputs_embeds=embeddings, position_ids=text.positions, attention_mask=text.mask
        )
        prompt = codec.prompt(episode, Turn("scan"), lessons.CANVAS)
        message = VLMPolicy(chat, codec=codec).message(episode, Turn("scan"), prompt)
        alone = chat.model(**chat.encode(message, " <think>"))
    torch.testing.assert_close(packed.logits[0, -2:], alone.logits[0, -2:], atol=1e-3, rtol=1e-3)
    assert (text.labels != IGNORED).sum() == 4 + 2


def test_pretraining_never_asks_the_loops_steps_about_an_event(smoke):
    codec, asked = pretrain.make_codec(smoke.view), []
    for seed in range(30):
        scene, frames = make_scene(rng := random.Random(seed)), (1, 3, 5, 7, 9, 11)
        asked += lessons.about_frame(scene, 5, codec, rng)
        asked += lessons.about_clip(scene, frames, frames, codec, rng)
    events = [question for question, _ in asked if {"that", "whatever"} & set(question.split())]
    assert events and all(question.startswith("describe ") for question in events)


@pytest.mark.slow
def test_killed_pretraining_resumes_to_the_same_weights(smoke, tmp_path, monkeypatch):
    settings = smoke.base.nano.but(vision_steps=2, language_steps=4, scenes=1)
    whole = pretrain.pretrain(tmp_path / "whole", settings, smoke.view)
    step, taken = pretrain._step, []

    def stop_once(*args):
        taken.append(1)
        if len(taken) == 5:
            raise KeyboardInterrupt
        return step(*args)

    monkeypatch.setattr(pretrain, "_step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        pretrain.pretrain(tmp_path / "killed", settings, smoke.view)
    with pytest.raises(rcot.InputError, match="other seed"):
        pretrain.pretrain(tmp_path / "killed", settings, smoke.view, seed=1)
    assert pretrain.pretrain(tmp_path / "killed", settings, smoke.view) == whole
    assert len(taken) == 6 + 1
    assert (
        len({(tmp_path / n / "model.safetensors").read_bytes() for n in ("whole", "killed")}) == 1
    )
    assert rcot.load_policy(tmp_path / "killed").settings["language"] == "nano"


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_muon_evens_out_singular_values(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(_orthogonalise(torch.randn(shape) * 100))
    assert values.min() > 0.6 and values.max() < 1.3
