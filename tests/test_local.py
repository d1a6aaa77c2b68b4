import re
import shutil

import numpy as np
import pytest
import torch
from clips import numbered, save_frames
from llguidance import LLMatcher
from peft import LoraConfig, get_peft_model
from PIL import Image
from safetensors.torch import load, save_file
from transformers import AutoModelForImageTextToText, GenerationConfig

import rcot
from rcot.policy import DEFAULT_VLM, Episode, vlm
from rcot.policy.base import Turn
from rcot.policy.form import Form
from rcot.policy.local import LocalChat
from rcot.policy.replies import Canvas
from rcot.runtime import device
from rcot.trace import Round

IMAGE = Image.fromarray(numbered(3))


@pytest.fixture(autouse=True)
def short_replies(monkeypatch):
    monkeypatch.setattr(vlm, "MAX_NEW_TOKENS", 24)


def logits(chat, message):
    with torch.inference_mode():
        return chat.model(**chat.encode(message)).logits[0, -1]


def test_a_random_qwen_fails_and_is_not_absent(video, tiny_qwen, tiny_sam2):
    policy = rcot.load_policy(tiny_qwen, constrain="never")
    trace = rcot.segment(video, "the <|image_pad|> bar", policy=policy, tracker=tiny_sam2).trace
    assert trace.outcome == "failed"
    assert [(call.step, call.frames) for call in trace.calls] == [("scan", trace.frames)] * 3
    assert trace.settings["policy"]["coordinates"] == "pixels"


def test_under_constraint_even_a_random_model_is_readable(video, tiny_qwen):
    policy = rcot.load_policy(tiny_qwen, constrain="always", max_new_tokens=120)
    episode = Episode(video, "the bar", (1, 3, 5))
    scan = policy.scan(episode)
    rejected = [Round(scan.proposal, policy.verify(episode, "", 1))]
    assert policy.reselect(episode, "", rejected).frame != scan.proposal.frame
    assert rcot.ask(video, "Which?", ["x", "y"], policy=policy, frames=1).answer in "AB"
    assert [(call.error, call.tokens[1] <= 120) for call in episode.calls] == [(None, True)] * 3


def test_a_constrained_box_always_has_an_area(video, tiny_qwen):
    chat, episode = LocalChat(tiny_qwen), Episode(video, "the bar", (1,))
    form = Form.of(episode, Turn("ground", "", 1), Canvas(100, 60, 100, 60), False, 120)

    def allows(box):
        matcher = LLMatcher(chat._vocabulary, form.grammar(120), log_level=0)
        reply = f'<answer>[{{"bbox_2d": {box}}}]</answer>'
        return matcher.consume_tokens(chat.tokenizer.encode(reply)) and matcher.is_accepting()

    assert allows([10, 0, 99, 59])
    assert not any(map(allows, ([30, 0, 99, 0], [30, 8, 30, 21], [0, 70, 9, 81], [0, 0, 1, 1])))


def test_decoding_is_greedy_whatever_the_checkpoint_says(tmp_path, tiny_qwen):
    folder = shutil.copytree(tiny_qwen, tmp_path / "model")
    stored = GenerationConfig.from_pretrained(folder)
    stored.update(repetition_penalty=5.0, do_sample=True, top_k=1)
    stored.save_pretrained(folder)
    chat, message = LocalChat(str(folder)), [IMAGE, "what?"]
    assert chat.reply(message, 24) == LocalChat(tiny_qwen).reply(message, 24)
    assert chat.reply(message, 24, temperature=2.0) != chat.reply(message, 24)


def test_one_bad_message_does_not_spoil_its_batch(tiny_qwen):
    chat = LocalChat(tiny_qwen)
    good, bad = chat.replies([[IMAGE, "what?"], [IMAGE, "x" * 5000]], 4)
    assert good == chat.reply([IMAGE, "what?"], 4) and isinstance(bad, rcot.InputError)


def test_the_model_sees_the_pixels(tiny_qwen):
    chat = LocalChat(tiny_qwen)
    other = Image.fromarray(numbered(200))
    assert not torch.allclose(logits(chat, [IMAGE, "what?"]), logits(chat, [other, "what?"]))


def test_boxes_map_back_from_the_processors_own_grid(tmp_path, tiny_qwen, monkeypatch):
    video = rcot.Video(save_frames(tmp_path / "frames", [np.zeros((1080, 1920, 3), np.uint8)]))
    policy = rcot.load_policy(tiny_qwen)
    reply = '[{"bbox_2d": [42, 21, 126, 84], "point_2d": [84, 42]}]'
    monkeypatch.setattr(policy.chat, "reply", lambda *_: reply)
    episode = Episode(video, "it", (0,))
    (target,) = policy.ground(episode, "", 0).targets
    assert "0 to 168 across the image and from 0 to 84 down" in episode.calls[0].prompt
    assert (target.box, target.point) == (rcot.Box(480, 270, 1440, 1080), (960, 540))


def test_an_adapter_is_applied_to_its_base(tmp_path, tiny_qwen):
    config = LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, lora_alpha=64)
    tuned = get_peft_model(AutoModelForImageTextToText.from_pretrained(tiny_qwen), config).eval()
    tuned.save_pretrained(tmp_path)
    base, adapted = LocalChat(tiny_qwen), LocalChat(str(tmp_path))
    message = [IMAGE, "what?"]
    expected = tuned(**base.encode(message).to("cpu", torch.float32)).logits[0, -1]
    error, effect = ((logits(c, message).cpu() - expected).abs().max() for c in (adapted, base))
    assert error < effect / 5
    assert list(adapted.models) == [tiny_qwen, str(tmp_path)]


def test_a_prompt_past_the_context_is_refused(tiny_qwen):
    with pytest.raises(rcot.InputError, match="reads 4096 tokens"):
        LocalChat(tiny_qwen).reply([IMAGE, "x" * 5000], 1)


def test_a_checkpoint_with_missing_or_cut_off_weights(tmp_path, tiny_qwen):
    weights = shutil.copytree(tiny_qwen, tmp_path / "model") / "model.safetensors"
    save_file(dict(list(load(weights.read_bytes()).items())[1:]), weights)
    with pytest.raises(rcot.InputError, match="lacks 1 of its weights"):
        rcot.load_policy(weights.parent)
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(rcot.InputError, match="cannot load the model"):
        rcot.load_policy(weights.parent)


def test_models_of_the_wrong_kind(video, tiny_qwen, tiny_sam2):
    with pytest.raises(rcot.InputError, match="not an image-text-to-text model"):
        rcot.load_policy(tiny_sam2)
    with pytest.raises(rcot.InputError, match="not SAM2"):
        rcot.track(video, keyframe=0, boxes=[(0, 0, 9, 9)], tracker=tiny_qwen)


@pytest.mark.parametrize(
    ("name", "spec"), [("cpu", "tracks"), ("cuda", DEFAULT_VLM), ("mps", DEFAULT_VLM)]
)
def test_auto_says_once_what_it_chose(monkeypatch, capsys, name, spec):
    monkeypatch.setattr(device, "device_name", lambda: name)
    with rcot.Session():
        assert rcot.policy._choose() == rcot.policy._choose() == spec
    assert capsys.readouterr().err.count(spec) == 1


@pytest.mark.parametrize(("native", "dtype"), [(False, torch.float32), (True, torch.bfloat16)])
def test_a_cpu_gets_bf16_only_if_it_has_it(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert device.pick_dtype(torch.device("cpu")) == dtype


@pytest.mark.parametrize(("limit", "dtype"), [(256, torch.float32), (8, torch.bfloat16)])
def test_a_narrow_model_keeps_fp32(monkeypatch, tiny_qwen, limit, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr("rcot.policy.local.NARROW", limit)
    assert LocalChat(tiny_qwen).model.dtype == dtype


@pytest.mark.parametrize(("has_driver", "name"), [(False, "cpu"), (True, "cuda:0")])
def test_on_linux_torch_is_asked_only_if_there_is_a_gpu_s_driver(monkeypatch, has_driver, name):
    monkeypatch.delenv("RCOT_DEVICE")
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(device, "has_gpu_driver", lambda: has_driver)
    monkeypatch.setattr(device, "pick_device", lambda: torch.device("cuda", 0))
    assert device.device_name() == name


def test_an_unknown_device(monkeypatch):
    monkeypatch.setenv("RCOT_DEVICE", "abacus")
    with pytest.raises(rcot.InputError, match="RCOT_DEVICE=abacus"):
        device.pick_device()


@pytest.mark.weights
def test_real_smolvlm_reads_one_image_and_several():
    from skimage import data

    chat = LocalChat("HuggingFaceTB/SmolVLM2-500M-Video-Instruct")
    cat, cup = Image.fromarray(data.cat()), Image.fromarray(data.coffee())
    assert "cat" in chat.reply([cat, "What animal is this <image>?"], 12).lower()
    assert re.search("coffee|espresso", chat.reply([cup, cup, "What drink is this?"], 12))


@pytest.mark.weights
def test_real_smolvlm_finishes_the_loop_among_numbered_boxes(tmp_path, tiny_sam2):
    from skimage import data

    settings = {"grounding": "numbers", "constrain": "always", "max_new_tokens": 128}
    policy = rcot.load_policy("HuggingFaceTB/SmolVLM2-256M-Video-Instruct", **settings)
    video = save_frames(tmp_path / "cat", [data.cat()])
    trace = rcot.segment(video, "the cat", policy=policy, tracker=tiny_sam2).trace
    assert [(call.step, call.error) for call in trace.calls] == [
        (step, None) for step in ("scan", "verify", "ground")
    ]
    assert [target.label for target in trace.grounding.targets] == ["cat"]
