import os
import shutil
from pathlib import Path

import pytest
from clips import encode, make_davis, numbered
from scripted import Server

import rcot

os.environ.setdefault("RCOT_DEVICE", "cpu")  # exact values need fp32; test_gpu.py takes the GPU
os.environ["RCOT_CACHE_MB"] = "0"


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that no worker is left to finish it alone."""
    items.sort(key=lambda item: item.path.name != "test_pipeline.py")


@pytest.fixture(autouse=True)
def no_real_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """24 frames; the 12 sampled ones are 1, 3, 5 and so on."""
    path = tmp_path_factory.mktemp("video") / "bars.mp4"
    return rcot.Video(encode(path, map(numbered, range(24))))


@pytest.fixture(scope="session")
def tiny_sam2(tmp_path_factory):
    from tiny import save_sam2

    return str(save_sam2(tmp_path_factory.mktemp("sam2")))


@pytest.fixture(scope="session")
def tiny_qwen(tmp_path_factory):
    from tiny import save_qwen

    return str(save_qwen(tmp_path_factory.mktemp("qwen")))


@pytest.fixture
def server():
    with Server() as running:
        yield running
        running.shutdown()


@pytest.fixture
def davis(tmp_path):
    return make_davis(tmp_path / "DAVIS")


@pytest.fixture
def real_data():
    if not os.environ.get("RCOT_REAL_DATA"):
        pytest.skip("RCOT_REAL_DATA is not set")
    return Path(os.environ["RCOT_REAL_DATA"])


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    from rcot.data.shapes.dataset import write_world

    root = tmp_path_factory.mktemp("shapes")
    write_world(root, {"train": 6, "val": 1, "test": 3}, seed=0)
    return root


@pytest.fixture(scope="session")
def train(world):
    from rcot.data.shapes.dataset import read_shapes

    return read_shapes(world, "train")


@pytest.fixture(scope="session")
def smoke():
    from rcot.runtime.config import load_params

    return load_params(Path(__file__).parent.parent / "params.yaml", "smoke").profile


@pytest.fixture(scope="session")
def taught(train, smoke, tmp_path_factory):
    """Each task, with the template teacher's sample."""
    from rcot.recipes.rcot_seg.samples import read_samples
    from rcot.recipes.rcot_seg.teachers import TemplateTeacher
    from rcot.recipes.rcot_seg.traces import generate

    path = tmp_path_factory.mktemp("cot") / "train.jsonl"
    generate(train, TemplateTeacher(), path, smoke.view.frames, seed=0)
    return read_samples(path, train)


@pytest.fixture(scope="session")
def nano():
    """The trained model that comes with the repository."""
    return str(Path(__file__).parent.parent / "reports" / "checkpoints" / "final")


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. .ci/run installs it, so these tests are never skipped there."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    # With a sandboxed frame in a process of its own, a click just after a scroll can go astray.
    flags = ["--disable-gpu", "--disable-quic", "--disable-site-isolation-trials"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)
