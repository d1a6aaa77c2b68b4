import sys

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from torch import nn
from transformers import AutoProcessor, OwlViTForObjectDetection

import rcot
from rcot.policy.blip import odds_of_yes
from rcot.policy.detr import DETECTOR, Detector
from rcot.policy.owl import OWL, Owl
from rcot.runtime import int8
from rcot.runtime.options import RunOptions
from rcot.runtime.quantize import round_layers
from rcot.tracking.quick import QuickTracker
from rcot.video import Played

able = pytest.mark.skipif(int8.pick_runtime() == "torch", reason="no OpenVINO")


@pytest.mark.parametrize(
    ("flags", "variables", "runtime"),
    [
        ("avx2 avx512_vnni", {}, "openvino-int8"),  # Ice Lake
        ("avx2 avx_vnni", {}, "openvino-int8"),  # Alder Lake
        ("avx2", {}, "openvino-fp32"),
        ("avx2 avx_vnni", {int8.CAP: "AVX2"}, "openvino-fp32"),
        ("avx2 avx_vnni", {"RCOT_RUNTIME": "torch"}, "torch"),
    ],
)
@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_8_bits_need_either_kind_of_vnni(flags, variables, runtime, platform, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("importlib.util.find_spec", lambda name: True)
        patch.setattr("sys.platform", platform)
        patch.setattr("pathlib.Path.read_text", lambda _: f"flags : {flags}")
        patch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(flags.split(), True))
        patch.setattr(int8, "_has_vnni", int8._has_vnni.__wrapped__)
        patch.setattr("os.environ", {"RCOT_DEVICE": "cpu"} | variables)
        assert int8.pick_runtime() == runtime


@able
@pytest.mark.parametrize("runtime", sorted({int8.pick_runtime(), int8.UNROUNDED}))
def test_a_part_is_converted_once_and_kept_for_its_revision(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)
    uneven, made = torch.logspace(-2, 2, 16), []

    def build():
        torch.manual_seed(0)
        module = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 8))
        module[0].weight.data /= uneven
        return module

    def make():
        module = build()
        module.round = lambda: round_layers(module)
        made.append(module)
        return module

    def load(revision):
        def calls():
            return [[(torch.randn(rows, 16) * uneven).numpy()] for rows in (200, 300)]

        return int8.load("model", revision, "part", make, calls, runtime)

    given = torch.randn(7, 16) * uneven / 2
    for revision in "aab":
        (ours,) = load(revision)(given.numpy())
        error = (torch.tensor(ours) - build()(given)).abs().max()
        assert 1e-5 < error < 0.03 if runtime == int8.OPENVINO else error < 1e-5
    (file,) = tmp_path.glob("*.blob")
    assert len(made) == 2 and sys.modules["openvino_telemetry"] is None

    whole = file.read_bytes()
    for size in (len(whole) // 2, 100, 0):
        file.write_bytes(whole[:size])
        with pytest.raises(rcot.InputError, match=f"{file.name} is damaged"):
            load("b")(given.numpy())


@able
@pytest.mark.weights
def test_sam2_and_detr_in_8_bits_agree_with_torch(monkeypatch):
    photo = data.immunohistochemistry()[:360].copy()  # neither picture is among the calibration's
    photo[40:296, 100:356] = data.camera()[::2, ::2, None]
    video = Played(np.stack([np.roll(photo, 9 * t, axis=1) for t in range(3)]))
    masks, boxes = [], []
    for wanted, runtime in {"": int8.pick_runtime(), "torch": "torch"}.items():
        monkeypatch.setenv("RCOT_RUNTIME", wanted)
        tracker = QuickTracker(RunOptions.tracker, "balanced")
        assert tracker.runtime == runtime
        masks.append(tracker.track(video, {0: {1: rcot.Target(rcot.Box(100, 70, 268, 296))}})[2])
        cameraman = Image.fromarray(data.camera()).convert("RGB")
        boxes.append(Detector(DETECTOR, rounded=True).boxes(cameraman)[0])
    assert (masks[0] & masks[1]).sum() > 0.95 * (masks[0] | masks[1]).sum() > 0
    assert boxes[0].label == boxes[1].label == "person" and boxes[0].box.iou(boxes[1].box) > 0.95


@able
@pytest.mark.weights
def test_owl_and_blip_in_8_bits_agree_with_transformers():
    picture = Image.fromarray(data.camera()).convert("RGB")
    best = Owl().find(picture, "tripod")[0]
    processor = AutoProcessor.from_pretrained(OWL)
    inputs = processor(text=["a photo of a tripod"], images=picture, return_tensors="pt")
    with torch.no_grad():
        output = OwlViTForObjectDetection.from_pretrained(OWL)(**inputs)
    (found,) = processor.post_process_grounded_object_detection(output, 0, [picture.size])
    index = found["scores"].argmax()
    assert best.box.iou(rcot.Box(*found["boxes"][index].tolist())) > 0.9
    assert best.confidence == pytest.approx(float(found["scores"][index]), abs=0.05)

    assert odds_of_yes(picture, "is there a man?") > 2
    assert odds_of_yes(picture, "is there a horse?") < -1
