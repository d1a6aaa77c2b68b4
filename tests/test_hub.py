"""What rcot tells the user of a download, and what it does not tell the hub."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest

from rcot.runtime import hub

SHARDS = {"model-1.safetensors": 4_000_000_000, "model-2.safetensors": 1_500_000_000}
LOADER = SimpleNamespace(from_pretrained=lambda *_, **__: ("model", {"missing_keys": []}))


@pytest.fixture
def online(monkeypatch, tmp_path):
    """The sizes of the files on a made-up hub. Those that are downloaded are in `tmp_path`."""
    sizes = {}

    def cached_file(_, file):
        return tmp_path / file if (tmp_path / file).exists() else None

    def metadata(url):
        return SimpleNamespace(size=sizes[url.rpartition("/")[2]])

    (tmp_path / "config.json").touch()
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hub, "_reachable", lambda _: True)
    monkeypatch.setattr(hub, "cached_file", cached_file)
    monkeypatch.setattr(hub, "optional_file", cached_file)
    monkeypatch.setattr(huggingface_hub, "file_exists", lambda _, file: file in sizes)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", metadata)
    return sizes


@pytest.mark.parametrize("weights", hub.WEIGHTS)
def test_a_download_is_announced_with_its_size(online, tmp_path, capsys, weights):
    online[weights] = 990_345_061
    hub.load_model(LOADER, "some/model")
    assert capsys.readouterr().err == "rcot: downloading some/model (0.99 GB)\n"
    (tmp_path / weights).touch()
    hub.load_model(LOADER, "some/model")
    assert capsys.readouterr().err == ""


def test_only_the_missing_shards_are_counted(online, tmp_path, capsys):
    online.update(SHARDS)
    index = {"weight_map": dict(zip("abc", [*SHARDS, "model-2.safetensors"], strict=True))}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    (tmp_path / "model-1.safetensors").touch()
    hub.load_model(LOADER, "some/model")
    assert "(1.50 GB)" in capsys.readouterr().err


@pytest.mark.slow
def test_telemetry_is_off_though_the_hub_was_imported_first():
    """trl's trainers report through `send_telemetry`: see trl/trainer/base_trainer.py."""
    program = """
from unittest import mock
from huggingface_hub.utils import _telemetry, send_telemetry
import rcot
with mock.patch.object(_telemetry, "_start_telemetry_thread") as start:
    send_telemetry("trl")
assert not start.called
"""
    switches = ("TELEMETRY", "DO_NOT_TRACK", "OFFLINE")
    env = {name: value for name, value in os.environ.items() if not name.endswith(switches)}
    subprocess.run([sys.executable, "-c", program], env=env, check=True)
