"""Each kind of addition, made from outside the package with public names only."""

import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from clips import numbered, save_frames
from PIL import Image

import rcot
from rcot.data.question import Question
from rcot.data.real import RealExpression
from rcot.data.shapes.questions import write_questions
from rcot.data.truth import PngTruth
from rcot.eval.registry import BENCHMARKS
from rcot.policy import Chat
from rcot.recipes import GRPO, RCOT_SEG, VIDEORFT
from rcot.trace import Answer, Grounding
from rcot.widgets import Playground, RunBrowser, Viewer

BOX = '<answer>[{"bbox_2d": [250, 250, 750, 500]}]</answer>'


class Boxer(Chat):
    """A back end that answers every step alike."""

    asked = 0

    def reply(self, message, max_new_tokens):
        self.asked += 1
        text = message[-1]
        answer = BOX if "bbox_2d" in text else f"<answer>{'A' if 'A or B' in text else 1}</answer>"
        return f"<description>Bars.</description>{answer}"


def read_bars(root, split):
    return [
        RealExpression(
            "bars", video.name, "0", "the bar", video, None, PngTruth(root / "masks", None)
        )
        for video in sorted((root / split).iterdir())
    ]


def area(expression, frame, mask):
    return float(mask.mean())


BARS = rcot.MaskBenchmark("bars", read_bars, figures={"area": area})


@pytest.fixture
def bars(tmp_path):
    for name in ("one", "two"):
        save_frames(tmp_path / "bars/val" / name, map(numbered, range(3)))
    (tmp_path / "bars/masks").mkdir()
    for frame in (tmp_path / "bars/val/one").iterdir():
        mask = np.pad(np.ones((24, 64), np.uint8), [(24, 48), (32, 32)])
        Image.fromarray(mask).save(tmp_path / "bars/masks" / f"{frame.stem}.png")
    return tmp_path / "bars"


@pytest.fixture
def qa_base(nano):
    return nano.replace("final", "qa_base")


@pytest.fixture
def questions(tmp_path):
    write_questions(tmp_path / "questions", {"train": 2}, seed=0)
    return BENCHMARKS["shapes-qa"].examples(tmp_path / "questions", "train")


def test_a_reward(nano, train, smoke, tmp_path):
    def same_count(attempt):
        true = attempt.truth.targets(attempt.turn.frame)
        return attempt.answer is not None and len(attempt.answer.targets) == len(true)

    recipe = RCOT_SEG.with_reward(same_count, weight=0.25, steps=["ground"])
    settings = smoke.grpo.but(steps=1, batch_size=12, rollouts=2)
    history = recipe.grpo(nano, train[:3], tmp_path, settings, smoke.view.but(frames=6))
    assert 0.1 < history.last("rewards/same_count/mean")["rewards/same_count/mean"] <= 0.25


def last_frame(run):
    run.policy.verify(run.episode, "", run.episode.frames[0])
    run.draft.keyframe = run.episode.frames[-1]
    run.draft.grounding = run.policy.ground(run.episode, "", run.draft.keyframe)


def test_a_loop(bars, tiny_sam2, tmp_path):
    def evaluate(method=last_frame, **more):
        options = {"method": method, "policy": chat, "tracker": tiny_sam2}
        return rcot.evaluate(BARS, bars, tmp_path / "out", **options, **more)

    chat = Boxer()
    assert evaluate(limit=1)["found"] == 1 and evaluate()["found"] == 2 and chat.asked == 4
    trace = rcot.Trace.load(tmp_path / "out/traces/two/0.json")
    assert (trace.keyframe, trace.settings["method"]) == (2, "last_frame")
    page = Viewer(trace).page
    assert "1 target on frame 2" in page and "Prompt: verify" in page and "truth (dashed)" in page
    assert "badge failed" not in page.split("<body")[-1].split("</style>")[-1]

    def edited(run):
        run.draft.grounding = Grounding(())

    edited.__name__ = "last_frame"
    with pytest.raises(rcot.InputError, match=r"other code.*--overwrite"):
        evaluate(edited)
    assert evaluate(edited, overwrite=True)["absent"] == 2
    assert "No target" in Viewer(tmp_path / "out/traces/one/0.json").page


def test_a_loop_that_makes_its_own_masks_or_gets_agent_rvos_s_steps(bars, tiny_sam2, tmp_path):
    def bright(run):
        masks = rcot.Masks(run.episode.video)
        masks[1] = run.episode.video[1].max(axis=2) > 128
        return masks

    options = {"policy": Boxer(), "tracker": tiny_sam2}
    result = rcot.segment(bars / "val/one", "the bar", method=bright, **options)
    result.save(tmp_path / "out")
    assert result.trace.summary() == "found: visible in 1 of 3 frames"
    assert "made these masks itself" in (tmp_path / "out/trace.html").read_text("utf-8")
    trace = rcot.segment(bars / "val/one", "it", method=last_frame, presence=True, **options).trace
    assert trace.presence.present and trace.keyframe == 2
    with pytest.raises(rcot.InputError, match=r"must set draft\.keyframe and draft\.grounding"):
        rcot.segment(bars / "val/one", "the bar", method=lambda run: None, **options)


def test_a_benchmark(bars, tiny_sam2, tmp_path):
    rcot.register(BARS)
    metrics = rcot.evaluate("bars", bars, tmp_path / "a", policy=Boxer(), tracker=tiny_sam2)
    for video in ("one", "two"):
        (tmp_path / "true" / video).mkdir(parents=True)
        (tmp_path / "true" / video / "0").symlink_to(bars / "masks")
    true = rcot.score("bars", bars, tmp_path / "true", tmp_path / "b")
    assert (true["JF"], true["area"]) == (1, 1 / 8) and "area" in metrics
    gain = rcot.compare([tmp_path / "a", tmp_path / "b"], tmp_path / "c")["gain"]
    assert gain == pytest.approx(1 - metrics["JF"])
    assert not rcot.check("bars", bars).problems


def test_a_benchmark_of_questions_with_a_loop_that_votes(bars, tmp_path):
    def read(root, split):
        about = {"dataset": "own", "video": "one", "source": root / split / "one"}
        return [Question(**about, id="q", query="Which?", options=("x", "y"), answer="B")]

    class Fickle:
        def __init__(self):
            self.letters = list("ABB")

        def reply(self, message, max_new_tokens):
            return f"<think>hm</think><answer>{self.letters.pop()}</answer>"

    def vote(run):
        answers = [run.policy.ask(run.episode, run.question) for _ in range(3)]
        run.draft.answer = Counter(answers).most_common(1)[0][0]

    figures = {"letters": lambda question, answer: len(answer.sections[0][1])}
    benchmark = rcot.QuestionBenchmark("own", read, figures)
    metrics = rcot.evaluate(benchmark, bars, tmp_path / "out", policy=Fickle(), method=vote)
    assert (metrics["accuracy"], metrics["letters"]) == (1, 2)
    assert rcot.score(benchmark, bars, tmp_path / "out", tmp_path / "again")["accuracy"] == 1
    assert "missing" not in Viewer(tmp_path / "out/traces/q.json").page.split("<article")[1][:600]
    assert RunBrowser(tmp_path / "out").children[0].rows[0]["score"] == 1


@pytest.mark.slow
def test_a_sixth_paper_with_its_ablations(qa_base, questions, smoke, tmp_path):
    """Its reward is a closure, as in a notebook, and is run in other processes."""
    limit = 60

    def brevity(attempt):
        return max(1 - len(attempt.reply.split()) / limit, 0)

    brief = rcot.Recipe("brief", sections=("summary",)).with_reward(brevity, 0.5)
    traces = [(q, Answer(q.answer, (("summary", q.summary),))) for q in questions]
    sft = rcot.Model(brief, smoke.videorft.sft.but(steps=2), traces, qa_base, smoke.qa.view)
    full = sft.then(smoke.sdrl.grpo, questions)
    plain = full.but(recipe=brief.but(rewards=GRPO.rewards))
    table = {"full": full, "no_brevity": rcot.Variant(plain, once=True), "sft": sft}
    results = rcot.run_variants(
        tmp_path / "out", table, questions, seeds=[0, 1], processes=2, batch=8
    )
    rows = results.table(of="full")
    assert [len(row["seeds"]) for row in rows.values()] == [2, 1, 2]
    assert rows["sft"]["gain"] == pytest.approx(
        rows["full"]["accuracy"] - rows["sft"]["accuracy"], abs=2e-4
    )
    assert results.history("full").curve("rewards/brevity/mean")[1]
    assert not results.history("no_brevity").curve("rewards/brevity/mean")[1]
    trace = rcot.ask(questions[0].open(), questions[0].query, policy=results.model("full")).trace
    assert trace.settings["recipe"] == "brief"


def test_a_recipe_s_own_tag_is_read_and_shown(bars):
    class Planner(Chat):
        def reply(self, message, max_new_tokens):
            return "<plan>look first</plan><think>so</think><answer>bars</answer>"

    recipe = rcot.Recipe("planning", sections=("plan", "think"))
    trace = rcot.ask(bars / "val/one", "What?", policy=Planner(), recipe=recipe).trace
    assert trace.answer.sections == (("plan", "look first"), ("think", "so"))
    assert '<span class="tag">plan</span>' in Viewer(trace).page


def test_a_model_is_recorded_under_the_recipe_that_taught_it(qa_base, questions, smoke, tmp_path):
    traces = VIDEORFT.traces(questions, tmp_path / "traces.jsonl", smoke.qa.view.frames)
    VIDEORFT.sft(qa_base, traces, tmp_path / "sft", smoke.videorft.sft.but(steps=1), smoke.qa.view)
    trace = rcot.ask(questions[0].open(), questions[0].query, policy=tmp_path / "sft").trace
    assert trace.settings["recipe"] == "videorft"


@pytest.mark.slow
def test_a_back_end_a_loop_and_a_benchmark_on_the_command_line(bars, tiny_sam2, tmp_path):
    (tmp_path / "mine.py").write_text("from test_extending import BARS, Boxer, last_frame")
    command = [os.path.join(os.path.dirname(sys.executable), "rcot"), "eval", "mine:BARS", bars]
    command += ["--policy", "mine:Boxer", "--method", "mine:last_frame", "--tracker", tiny_sam2]
    env = os.environ | {"PYTHONPATH": os.path.dirname(__file__)}
    done = subprocess.run([*command, "--out", "out"], cwd=tmp_path, env=env, capture_output=True)
    assert not done.returncode and b"area 0." in done.stdout, done.stderr.decode()
    assert json.loads((tmp_path / "out/run.json").read_text())["policy"]["kind"] == "Boxer"
    with pytest.raises(rcot.InputError, match="cannot import nowhere:Boxer"):
        rcot.load_policy("nowhere:Boxer")


def test_a_policy_that_wraps_a_checkpoint_scans_as_it_was_trained(nano, train, tiny_sam2):
    class Trusting:
        def __init__(self, inner):
            self.inner = inner
            self.scan, self.reselect, self.ground = inner.scan, inner.reselect, inner.ground

        def verify(self, episode, description, frame):
            return rcot.trace.Verdict("A")

    policy, clip = Trusting(rcot.load_policy(nano)), train[0].open()
    playground = Playground(
        clip, train[0].query, policy=policy, presence_policy=nano, tracker=tiny_sam2
    )
    playground.run()
    trace = playground.result.trace
    assert len(trace.frames) == 6 and nano in trace.models and trace.presence
    with pytest.raises(rcot.InputError, match="a dict is not a Chat, and lacks a policy's scan"):
        rcot.segment(clip, "it", policy={})
