"""Servers that resize or drop images, rename models, or refuse requests, as the real ones do."""

import base64
import io
import json

import pytest
from PIL import Image
from scripted import ACCEPT, BOX, SCAN
from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

import rcot
from rcot.policy import Episode
from rcot.policy.server_checks import family_coordinates, unresized_size

TOKEN = 28 * 28  # pixels
MIDDLE = rcot.Box(210, 119, 630, 238)  # of a frame of 840 x 476
# The fewest and most tokens for an image. llama.cpp's are in tools/mtmd/clip.cpp, and its resizing
# (calc_size_preserved_ratio in mtmd-image.cpp) is smart_resize. Ollama raises the minimum, in
# qwenVLServerArgs of llm/llama_server.go.
LIMITS = {"llama.cpp": (8, 4096), "ollama": (1024, 4096), "max_pixels": (4, 256)}


def seen(size, fewest, most):
    height, width = smart_resize(size[1], size[0], 28, fewest * TOKEN, most * TOKEN)
    return width, height


def image_size(part):
    stored = base64.b64decode(part["image_url"]["url"].partition(",")[2])
    return Image.open(io.BytesIO(stored)).size


def completion(text, prompt_tokens, finish="stop"):
    choice = {"message": {"content": text}, "finish_reason": finish}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 9}
    return 200, json.dumps({"choices": [choice], "usage": usage})


def refusal(message):
    return 400, json.dumps({"error": {"message": message}})


def qwen(fewest, most, context=None):
    """A Qwen2.5-VL that boxes the middle of the image as it sees it.

    With a `context`, the first parts are dropped until the rest fit, at 768 tokens an image. Ollama
    makes each part a message (FromChatRequest in openai/openai.go), and drops them so (chatPrompt
    in server/prompt.go).
    """

    def estimate(part):
        return len(part["text"]) // 4 if "text" in part else 768

    def answer(request):
        parts = request["messages"][0]["content"]
        while context and sum(map(estimate, parts)) > context:
            parts = parts[1:]
        limit = request.get("mm_processor_kwargs", {}).get("max_pixels", most * TOKEN) // TOKEN
        sizes = [seen(image_size(part), fewest, limit) for part in parts if "image_url" in part]
        text = "".join(part.get("text", "") for part in parts)
        tokens = 19 + len(text) // 4 + sum(width * height // TOKEN + 2 for width, height in sizes)
        if "bbox_2d" not in text:
            return completion(SCAN, tokens)
        width, height = sizes[0]
        box = [width // 4, height // 4, 3 * width // 4, height // 2]
        return completion(f'<answer>[{{"bbox_2d": {box}}}]</answer>', tokens)

    return answer


@pytest.fixture
def episode(tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(8):
        Image.new("RGB", (840, 476), "grey").save(tmp_path / "frames" / f"{number}.jpg")
    return Episode(rcot.Video(tmp_path / "frames"), "the cup", tuple(range(8)))


@pytest.fixture
def qwen_server(server):
    server.models, server.card = ["qwen2.5vl:3b"], {}
    return server


@pytest.mark.parametrize("limits", LIMITS.values(), ids=LIMITS)
def test_boxes_are_right_however_the_server_resizes(qwen_server, episode, limits):
    qwen_server.answer = qwen(*limits)
    policy = rcot.load_policy(qwen_server.url)
    assert policy.ground(episode, "", 0).targets[0].box == MIDDLE
    qwen_server.requests.clear()
    policy.ground(episode, "", 1)
    assert len(qwen_server.requests) == 1


def test_pixels_that_are_not_square_are_shown_as_displayed(qwen_server, episode, monkeypatch):
    monkeypatch.setattr(episode.video, "pixel_aspect", 2)
    qwen_server.answer = qwen(*LIMITS["llama.cpp"])
    assert rcot.load_policy(qwen_server.url).ground(episode, "", 0).targets[0].box == MIDDLE
    assert image_size(qwen_server.requests[-1][1]["messages"][0]["content"][0]) == (1680, 476)


def test_a_size_limit_in_the_request_is_measured_too(qwen_server, episode):
    qwen_server.answer = qwen(4, 16384)
    request = {"mm_processor_kwargs": {"max_pixels": 100 * TOKEN}}
    grounding = rcot.load_policy(qwen_server.url, request=request).ground(episode, "", 0)
    assert grounding.targets[0].box == MIDDLE


@pytest.mark.parametrize("limits", [*LIMITS.values(), (256, 1280), (1024, 1280)])
def test_the_size_that_is_found_is_never_resized(limits):
    def count_tokens(message):
        width, height = seen(message[0].size, *limits)
        return width * height // TOKEN + 31

    for columns in range(2, 70, 5):
        for rows in range(2, 70, 7):
            size = unresized_size((columns * 28, rows * 28), count_tokens)
            if size is None:  # a thin strip gains too many patches at once for narrow limits
                assert max(columns / rows, rows / columns) > 4
            else:
                assert size == seen(size, *limits)


@pytest.mark.parametrize("answer", [lambda _: BOX, lambda _: completion(BOX, 0), qwen(900, 900)])
def test_a_size_that_cannot_be_measured_is_not_guessed(qwen_server, episode, answer):
    qwen_server.answer = answer
    with pytest.raises(rcot.InputError, match="check_server=false"):
        rcot.load_policy(qwen_server.url).ground(episode, "", 0)
    qwen_server.answer = lambda _: BOX
    policy = rcot.load_policy(qwen_server.url, check_server=False)
    assert policy.ground(episode, "", 0).targets[0].box == rcot.Box(250, 250, 750, 476)
    assert policy.settings["check_server"] is False


@pytest.mark.parametrize("context", [1024, 4096, 6200])
def test_a_server_that_drops_frames_stops_the_run(qwen_server, episode, context):
    qwen_server.answer = qwen(8, 4096, context)
    with pytest.raises(rcot.InputError, match=r"8 frames.*OLLAMA_CONTEXT_LENGTH.*--frames"):
        rcot.load_policy(qwen_server.url).scan(episode)
    with pytest.raises(rcot.InputError, match="drops the first"):
        rcot.ask(episode.video, "What happens in it? " * 12, policy=qwen_server.url)


def test_a_server_that_reads_every_frame_is_checked_once(qwen_server, episode):
    qwen_server.answer = qwen(8, 4096, context=32768)
    policy = rcot.load_policy(qwen_server.url)
    assert [policy.scan(episode).proposal.frame for _ in range(3)] == [1, 1, 1]
    assert len(qwen_server.requests) == 4


def test_a_count_that_leaves_images_out_is_no_sign_of_dropping(server, episode):
    server.answer = lambda _: completion(SCAN, 300)
    assert rcot.load_policy(server.url).scan(episode).proposal.frame == 1


def test_a_name_that_hides_the_family_needs_the_coordinates(server, episode):
    server.models, server.card, server.replies = ["my-model"], {}, ["<answer>2</answer>"]
    policy = rcot.load_policy(server.url, batch=2)
    for step in (lambda: policy.scan(episode), lambda: policy.ground(episode, "", 0)):
        with pytest.raises(rcot.InputError, match=r"my-model.*--coordinates pixels"):
            step()
    assert not server.requests
    assert rcot.ask(episode.video, "How many?", policy=policy).answer == "2"
    server.answer = qwen(*LIMITS["ollama"])
    grounding = rcot.load_policy(server.url, coordinates="pixels").ground(episode, "", 0)
    assert grounding.targets[0].box == MIDDLE


@pytest.mark.parametrize(
    ("names", "coordinates"),
    [
        (["Qwen/Qwen2.5-VL-3B-Instruct", "gpt-4o"], "pixels"),
        (["Qwen/Qwen3-VL-2B-Instruct", "qwen2.5-vl"], "thousandths"),
        (["/models/Qwen_Qwen2.5-VL-7B-Instruct-Q4_K_M.gguf"], "pixels"),
        (["/hub/models--Qwen--Qwen2.5-VL-3B-Instruct/snapshots/66285546"], "pixels"),
        (["qwen2-vl-7b"], "thousandths"),
        (["models/gemini-2.5-flash"], "thousandths"),
        (["/home/gemma/checkpoint-500"], None),
        (["Video-R1/Video-R1-7B"], None),
        (["qwen"], None),
    ],
)
def test_the_family_by_name(names, coordinates):
    assert family_coordinates(names) == coordinates


def test_the_family_of_an_adapter_on_a_local_folder(server, tmp_path):
    """vLLM lists `root` and `parent`: see vllm/entrypoints/openai/models/serving.py."""
    (tmp_path / "config.json").write_text('{"model_type": "qwen2_5_vl"}')
    cards = [
        {"id": "base", "root": str(tmp_path)},
        {"id": "mine", "root": "/adapters/mine", "parent": "base"},
    ]
    server.list_models = lambda: (200, json.dumps({"data": cards}))
    assert rcot.load_policy(f"{server.url}#mine").coordinates == "pixels"


@pytest.mark.parametrize(
    ("card", "message", "limits"),
    [
        ({"max_model_len": 4100}, "", [768, 3072, 4000, 768]),
        # vLLM's words, from vllm/renderers/params.py
        ({}, "max_tokens=12288 cannot be greater than max_model_len=4100.", None),
        ({}, "'max_tokens' or 'max_completion_tokens' is too large: 12288.", None),
        ({}, "max_completion_tokens=12288 cannot be greater than max_model_len=4100.", None),
    ],
)
def test_a_reply_s_limit_stays_within_the_server_s(server, episode, card, message, limits):
    accepted = []

    def answer(request):
        if request["max_tokens"] + 100 > 4100:
            return refusal(message)
        accepted.append(request["max_tokens"])
        if "response_format" in request:
            return completion('{"think": "So.", "answer": "A"}', 100)
        return completion("<think>and again", 100, "length")

    server.card, server.answer = card, answer
    trace = rcot.ask(episode.video, "Is it grey?", ["yes", "no"], policy=server.url).trace
    assert trace.answer.value == "A"
    assert accepted == (limits or [768, 3072, 3072, 768])
    assert limits or "limit was 3072" in trace.calls[0].notes[0]


def test_a_question_that_is_too_long_fails_in_the_server_s_words(server, episode):
    server.answer = lambda _: refusal("This model's maximum context length is 512 tokens.")
    assert "512 tokens" in rcot.ask(episode.video, "What?", policy=server.url).trace.error


def test_the_trace_says_what_the_server_refused(server, episode):
    def answer(request):
        if "temperature" in request:
            return refusal("Only the default temperature is supported.")
        return refusal("No json_schema here.") if "response_format" in request else ACCEPT

    server.answer = answer
    rcot.load_policy(server.url, constrain="always").verify(episode, "", 0)
    (call,) = episode.calls
    assert not call.constrained
    assert "sampled" in call.notes[0] and "not constrained" in call.notes[1]


def test_a_key_that_is_refused_with_a_400(server, episode):
    """Gemini's answer, as quoted in github.com/continuedev/continue/issues/10290."""
    error = {"code": 400, "message": "API key not valid. Please pass a valid API key."}
    answer = 400, json.dumps([{"error": error | {"status": "INVALID_ARGUMENT"}}])
    server.answer = lambda _: answer
    with pytest.raises(rcot.InputError, match="refused the key; set OPENAI_API_KEY"):
        rcot.ask(episode.video, "What?", policy=server.url)
    server.list_models = lambda: answer
    for spec in (server.url, f"{server.url}#gemini-2.5-flash"):
        with pytest.raises(rcot.InputError, match="refused the key; set OPENAI_API_KEY"):
            rcot.load_policy(spec)
