import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from PIL import Image
from scripted import ACCEPT, BOX, NOTHING, SCAN
from skimage import data

import rcot
from rcot.cli import main
from rcot.data.vqa.custom import read_custom_qa
from rcot.policy import Episode
from rcot.policy.codec import Codec
from rcot.recipes import RCOT_SEG, VIDEO_THINKER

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
        ([(200, json.dumps({"choices": [CUT_OFF]}))] * 9, "cut off"),
        ([(400, json.dumps({"error": {"message": "no\nroom"}}, indent=1))], "400 (no room)"),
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
    server.card = {}
    server.models = ["Qwen/Qwen2.5-VL-3B-Instruct", "Qwen/Qwen3-VL-2B-Instruct"]
    with pytest.raises(rcot.InputError, match=r"URL#MODEL.*Qwen3"):
        rcot.load_policy(server.url)
    policies = [rcot.load_policy(f"{server.url}/#{name}") for name in server.models]
    assert [policy.coordinates for policy in policies] == ["pixels", "thousandths"]
    assert rcot.load_policy(f"{server.url}#mine", coordinates="pixels").coordinates == "pixels"


def completion(content, finish="stop", **more):
    choice = {"message": {"content": content, **more}, "finish_reason": finish}
    usage = {"prompt_tokens": 70, "completion_tokens": 9}
    return 200, json.dumps({"choices": [choice], "usage": usage})


def sent(server, name):
    return [body.get(name) for _, body in server.requests]


def questions(root, video, count):
    rows = (
        {"video": str(video.path), "question": f"Is it {n}?", "answer": n} for n in range(count)
    )
    (root / "val.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return root


def test_a_thinking_model_gets_more_tokens_unless_a_limit_is_set(server, video, tmp_path):
    server.replies = [
        completion(None, "length"),
        completion("2", reasoning_content=None, reasoning="hm"),
    ]
    trace = rcot.ask(video, "How many?", policy=server.url).trace
    assert sent(server, "max_tokens") == [768, 3072] and trace.calls[0].tokens == (70, 9)
    assert trace.answer.sections == (("think", "hm"),)
    server.requests, server.replies = [], [completion("It may be 0, but", "length")] * 3
    policy = rcot.load_policy(server.url, max_new_tokens=50)
    metrics = rcot.evaluate(
        "custom-qa", questions(tmp_path, video, 1), tmp_path / "out", policy=policy
    )
    assert sent(server, "max_tokens") == [50] * 3 and metrics["accuracy"] == 0


def test_a_field_that_the_server_refuses_is_left_out(server, video):
    def answer(request):
        if "max_tokens" in request:
            return 400, '{"error": {"message": "use max_completion_tokens"}}'
        return (400, "only the default temperature") if "temperature" in request else "2"

    server.answer, policy = answer, rcot.load_policy(server.url)
    assert [rcot.ask(video, "How many?", policy=policy).answer for _ in range(2)] == ["2", "2"]
    assert sent(server, "max_completion_tokens") == [None, 768, 768, 768]
    chosen = rcot.load_policy(server.url, temperature=0.5)
    assert "default temperature" in rcot.ask(video, "How many?", policy=chosen).trace.error


def test_settings_reach_the_request_and_the_trace(server, video, tmp_path):
    server.replies = ["<answer>2</answer>"]
    settings = [
        "temperature=0.6",
        "request.seed=7",
        "scan_side=56",
        "prompts.answer='Quick: {question}'",
    ]
    command = [
        "ask",
        str(video.path),
        "How {many}?",
        "--policy",
        server.url,
        "--out",
        str(tmp_path),
    ]
    assert main([*command, "--max-new-tokens", "99", *(f"--set={each}" for each in settings)]) == 0
    ((_, body),), trace = server.requests, rcot.Trace.load(tmp_path)
    assert (body["temperature"], body["seed"], body["max_tokens"]) == (0.6, 7, 99)
    assert body["messages"][0]["content"][-1]["text"].startswith("Quick: How {many}?\nReply in")
    assert {"scan_pixels": 3136, "request": {"seed": 7}}.items() <= trace.settings["policy"].items()
    for wrong, cause in (
        ({"temprature": 1}, "is it temperature"),
        ({"prompts": {"scan": "{x}"}}, "may have"),
    ):
        with pytest.raises(rcot.InputError, match=cause):
            rcot.load_policy(json.dumps({"model": server.url, **wrong}))


def test_a_retry_asks_for_structured_output(run, server):
    scan = json.dumps({"think": "so", "description": "Bars.", "answer": "2"})
    trace = run("A nice video.", scan, ACCEPT, NOTHING).trace
    schema = sent(server, "response_format")[1]["json_schema"]["schema"]
    between = [f"{number} to {number + 1}" for number in range(1, 12)]
    assert schema["properties"]["answer"]["enum"] == [*map(str, range(1, 13)), *between, "nothing"]
    assert [call.constrained for call in trace.calls] == [False, True, False, False]
    assert (trace.keyframe, trace.scan.description) == (3, "Bars.")


def test_a_served_checkpoint_is_asked_as_it_was_trained(server, tmp_path):
    Codec(frames=3, coordinates="pixels").save(tmp_path)
    for policy in (
        rcot.load_policy(f"{server.url}#{tmp_path}"),
        rcot.load_policy(server.url, codec=tmp_path),
    ):
        assert (policy.codec.frames, policy.coordinates) == (3, "pixels")


def test_an_evaluation_stops_when_the_server_refuses_everything(server, video, tmp_path):
    server.answer = lambda _: (400, "no images")
    with pytest.raises(rcot.InputError, match=r"8 examples in a row .* \(no images\)"):
        rcot.evaluate(
            "custom-qa", questions(tmp_path, video, 20), tmp_path / "out", policy=server.url
        )
    assert len(server.requests) == 8


def test_eight_requests_are_in_flight_with_the_same_results(server, video, train, tmp_path):
    together = [threading.Barrier(1)]

    def answer(request):
        together[0].wait(60)
        text = request["messages"][0]["content"][-1]["text"]
        return f"<answer>{text.partition('Is it ')[2][:1]}</answer>" if "Is it" in text else SCAN

    server.answer, files = answer, []
    for batch in (1, 8):
        together[0], policy = (
            threading.Barrier(batch),
            json.dumps({"model": server.url, "batch": batch}),
        )
        out = tmp_path / str(batch)
        metrics = rcot.evaluate(
            "custom-qa", questions(tmp_path, video, 8), out, policy=policy, frames=1
        )
        assert metrics["accuracy"] == 1
        asked = read_custom_qa(tmp_path, "val")
        VIDEO_THINKER.traces(asked, out / "qa.jsonl", 1, roles=[policy] * 3, min_frames=0)
        together[0] = threading.Barrier(1)
        RCOT_SEG.traces(train[:5], out / "cot.jsonl", 2, teacher=policy)
        files.append(
            [(out / name).read_bytes() for name in ("questions.csv", "qa.jsonl", "cot.jsonl")]
        )
    assert files[0] == files[1]


@pytest.mark.weights
def test_against_transformers_serve(video, tmp_path):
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
        # That is too few tokens for a box, so grounding must fail.
        policy = rcot.load_policy(f"http://127.0.0.1:{port}#{tmp_path}", max_new_tokens=8)
        reply = policy.chat.reply([Image.fromarray(data.cat()), "What animal is this?"], 12)
        assert "cat" in reply.lower()

        episode = Episode(video, "the green square", (3,))
        with pytest.raises(rcot.PolicyError, match="no usable ground reply"):
            policy.ground(episode, "", 3)
        assert [bool(call.reply) for call in episode.calls] == [True] * 3
    finally:
        process.kill()
        process.wait()
