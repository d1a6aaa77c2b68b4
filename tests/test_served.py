import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image
from scripted import ACCEPT, BOX, NOTHING, SCAN
from skimage import data

import rcot
from rcot.policy import Episode, vlm

KEY = "sk-made-up-for-this-test"
CUT_OFF = {"message": {"content": "Bars. Answer: 1"}, "finish_reason": "length"}  # was it 12?


@pytest.fixture
def run(server, video, tiny_sam2):
    def run(*replies, **options):
        server.replies = list(replies)
        policy = rcot.load_policy(server.url, **options)
        return rcot.segment(video, "the bar", policy=policy, tracker=tiny_sam2)

    return run


def test_the_loop_over_http(run, server):
    trace = run(SCAN, ACCEPT, BOX).trace
    assert (trace.outcome, trace.settings["policy"]["model"]) == ("found", "some-vlm")
    content = server.requests[0][1]["messages"][0]["content"]
    assert sum(part["type"] == "image_url" for part in content) == 12


def test_a_busy_server_is_retried(run):
    assert run((429, "{}"), (503, "{}"), SCAN, ACCEPT, NOTHING).trace.outcome == "absent"


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([(500, "out of memory")] * 3, "500 (out of memory)"),
        ([(400, "too many images")], "too many images"),
        ([1.0] * 3, "timed out"),
        ([None] * 3, "empty"),
        ([(200, json.dumps({"choices": [CUT_OFF]}))] * 3, "cut off"),
        ([(200, "<html>sign in</html>")], "did not answer as"),
        ([(200, '{"choices": []}')], "chat completion"),
    ],
)
def test_retries_are_bounded_and_end_in_failed(run, server, replies, cause):
    trace = run(*replies, timeout=0.3 if cause == "timed out" else 30).trace
    assert trace.outcome == "failed" and cause in trace.error
    assert len(server.requests) == len(replies)


def test_the_key_is_sent_and_never_stored(run, server, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    run(SCAN.replace("look", KEY), (400, json.dumps({"error": f"bad {KEY}"}))).save(tmp_path)
    assert server.requests[0][0] == f"Bearer {KEY}"
    for name in ("trace.json", "trace.html"):
        text = (tmp_path / name).read_text("utf-8")
        assert KEY not in text and "bad [key]" in text


def test_a_wrong_key_or_model_is_bad_input(run):
    with pytest.raises(rcot.InputError, match="OPENAI_API_KEY"):
        run((401, "{}"))
    with pytest.raises(rcot.InputError, match="is some-vlm served there"):
        run((404, "{}"))


def test_a_secret_in_the_url_is_refused_and_not_repeated(server):
    for url in (server.url.replace("//", f"//me:{KEY}@"), f"{server.url}?key={KEY}"):
        with pytest.raises(rcot.InputError) as caught:
            rcot.load_policy(url)
        assert KEY not in str(caught.value) and "OPENAI_API_KEY" in str(caught.value)


def test_choosing_among_models(server):
    server.models = ["Qwen/Qwen2.5-VL-3B-Instruct", "Qwen/Qwen3-VL-2B-Instruct"]
    with pytest.raises(rcot.InputError, match=r"URL#MODEL.*Qwen3"):
        rcot.load_policy(server.url)
    policies = [rcot.load_policy(f"{server.url}/#{name}") for name in server.models]
    assert [policy.coordinates for policy in policies] == ["pixels", "thousandths"]
    assert rcot.load_policy(f"{server.url}#mine", coordinates="pixels").coordinates == "pixels"


@pytest.mark.weights
def test_against_transformers_serve(video, tmp_path, monkeypatch):
    model = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The stock processor cuts each image into 17 tiles, which takes a CPU a minute.
    from transformers import AutoModelForImageTextToText, AutoProcessor

    AutoProcessor.from_pretrained(model, do_image_splitting=False).save_pretrained(tmp_path)
    AutoModelForImageTextToText.from_pretrained(model).save_pretrained(tmp_path)
    program = Path(sys.executable).with_name("transformers")
    options = ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    process = subprocess.Popen([program, "serve", tmp_path, *options])
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if process.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.5)
        policy = rcot.load_policy(f"http://127.0.0.1:{port}#{tmp_path}")
        reply = policy.chat.reply([Image.fromarray(data.cat()), "What animal is this?"], 12)
        assert "cat" in reply.lower()

        monkeypatch.setattr(vlm, "MAX_NEW_TOKENS", 8)  # too few for a box, so it must fail
        episode = Episode(video, "the green square", (3,))
        with pytest.raises(rcot.PolicyError, match="no usable ground reply"):
            policy.ground(episode, "", 3)
        assert [bool(call.reply) for call in episode.calls] == [True] * 3
    finally:
        process.kill()
        process.wait()
