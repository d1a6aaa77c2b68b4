"""The three recipes' data pipelines and training."""

import json
import random
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch
from benchmarks import read_dataset
from safetensors.torch import load_file
from scripted import scripted

import rcot
from rcot.data.question import Clip, Question
from rcot.data.shapes import captions, gaps
from rcot.data.shapes.questions import write_questions
from rcot.recipes import GRPO, SDRL, VIDEO_THINKER, curation, video_thinker, videorft
from rcot.recipes.baselines import majority
from rcot.recipes.rcot_seg import from_settings
from rcot.runtime.config import Semantic, Weights
from rcot.trace import LETTERS, Segment
from rcot.train import grpo, semantic
from rcot.train.model import TrainableModel
from rcot.train.rollouts import sample_group
from rcot.train.token_weighting import places

ROOT = Path(__file__).parent.parent
BASE = str(ROOT / "reports/checkpoints/qa_base")
ACCOUNT = '```json\n[{"timestamp": 1, "scene": "a wall", "objects": ["bars"], "actions": []}]\n```'
TRACE = "<time>0-1</time><caption>{}</caption><think>secret</think><answer>B</answer>"


@pytest.fixture(scope="module")
def questions(tmp_path_factory):
    write_questions(root := tmp_path_factory.mktemp("questions"), {"train": 6}, 0)
    return read_dataset("shapes-qa", root, "train")


@pytest.fixture
def real(video):
    about = {"dataset": "own", "video": "bars", "source": video.path}
    return Question(**about, id="0", query="What?", options=("cats", "bars"), answer="B")


@pytest.fixture
def view(smoke):
    return smoke.qa.view.but(frames=6, scan_side=84)


@pytest.fixture
def settings(smoke):
    return smoke.sdrl.grpo.but(steps=2, batch_size=2, rollouts=4, temperature=1.5)


def role(*replies):
    return curation.Role(scripted(*replies), frames=2)


def sees(own):
    return [any(not isinstance(part, str) for part in m) for m in own.policy.chat.messages]


def test_videorft_s_roles_and_filter(real, tmp_path):
    thought = "<think>{}</think><answer>{}</answer>".format
    describer = role(ACCOUNT)
    reasoner = role(thought("draft", "A"), thought("draft", "B"), "B")
    reviser = role(thought("mended", "B"), thought("spoilt", "A"))
    asked = [replace(real, id=str(n)) for n in range(3)]
    asked.append(replace(real, id="3", source=tmp_path / "gone.mp4"))
    pipeline, path = videorft.Pipeline(describer, reasoner, reviser), tmp_path / "traces.jsonl"
    pipeline.run(asked[:2], path)
    path.write_bytes(path.read_bytes() + b'{"cut')
    pipeline.run(asked, path)
    causes = ("kept", "wrong", "ill-formed draft", "corrupt video")
    assert curation.yields(path) == dict.fromkeys(causes, 1)
    assert (sees(describer), sees(reasoner), sees(reviser)) == ([True], [False] * 3, [True] * 2)
    assert "a wall; bars" in reasoner.policy.chat.messages[0][0]
    pairs = curation.read_records(path, asked)
    for drafts, expected in ((False, ("0", "mended")), (True, ("1", "draft"))):
        ((question, answer),) = curation.kept(pairs, drafts)
        assert (question.id, answer.sections[0][1]) == expected
    broken = videorft.Pipeline(role('[{"timestamp": 1}]'), None, None)
    assert broken.write(real).dropped == "ill-formed account"
    with pytest.raises(rcot.InputError, match="other teachers"):
        broken.run(asked, path)


def test_revision_removes_what_a_describer_made_up(questions):
    question = questions[0]
    told = f"<time>0 to 6</time><caption>there are 9 {question.scene.name(0)}s</caption>"
    (describer := role(told)).is_nano = True
    record = videorft.Pipeline(describer, None, None).write(question)
    assert (record.draft.value, record.trace.value) == ("9", question.answer)
    assert videorft.hallucination([(question, record)]) == {"before": 1, "after": 0, "count": 1}


def test_a_nano_reviser_looks_again_at_each_thing_and_not_at_the_log(questions):
    question, told = questions[0], "<time>0 to 6</time><caption>there are {} {}s</caption>"
    look = question.scene.name(0)
    describer = role(told.format(9, look) + told.format(1, "white triangle"))
    reviser = role(told.format(8, look), "nothing")
    describer.is_nano = reviser.is_nano = True
    record = videorft.Pipeline(describer, None, reviser).write(question)
    assert (record.draft.value, record.trace.value, record.dropped) == ("9", "8", "wrong")
    assert sees(reviser) == [True, True] and "white triangle" not in record.trace.sections[0][1]


def test_a_gap_is_filled_by_the_event_log_and_is_none_of_the_world_s_questions(questions):
    seen = set()
    for n in range(400):
        gap = gaps.fill_in(questions[n % len(questions)].scene, random.Random(n))
        (segment,), true = gap.segments, captions.true_segments(gap.scene)
        said = gap.options[LETTERS.index(gap.answer)] if gap.options else gap.answer
        filled = gap.query.replace("what", said).removesuffix("s")
        seen.add(kind := next((word for word in ("duration", "order") if word in filled), ""))
        if kind == "duration":
            assert int(said) == segment.end - segment.start
        elif kind == "order":
            assert said in sorted(true[1:], key=lambda s: s.start)[int(filled[6]) - 1].caption
        else:
            assert filled in captions.evidence([segment])
        assert captions.solve(gap.query, gap.options, true) is None
    assert len(seen) == 3


def test_video_thinker_retries_until_the_captions_give_the_answer(real):
    writer = role("B", TRACE.format("a blur"), "<think>It is B.</think>" + TRACE.format("bars"))
    captioner, verifier = role(TRACE.format("bars")), role("A", "B")
    record = video_thinker.Pipeline(writer, captioner, verifier, min_frames=24).write(real)
    assert (record.attempts, record.dropped, record.trace.segments[0].caption) == (3, None, "bars")
    assert "The answer is: B" in captioner.policy.chat.messages[0][-1]
    assert not any(sees(writer) + sees(verifier))
    assert not any(re.search("secret|answer is", m[0]) for m in verifier.policy.chat.messages)
    assert video_thinker.Pipeline(None, None, None).write(real).dropped == "too short"


def test_video_thinker_writes_questions_from_captions(real, tmp_path):
    steps = (Segment(0, 1, "cats"), Segment(1, 2, "bars"))
    clip = Clip(dataset="own", video="bars", source=real.source, segments=steps)
    written = json.dumps({"query": "Then?", "options": ["A. cats", "B. bars"], "answer": "bars"})
    roles = role(written, *[TRACE.format("cats")] * 4), None, role(*"AAAA")
    video_thinker.Pipeline(*roles, min_frames=1).run([clip], path := tmp_path / "traces.jsonl")
    ((question, record),) = curation.read_records(path, [clip])
    assert (question.options, question.answer) == (("cats", "bars"), "B")
    assert (record.attempts, record.dropped) == (4, "not verified")


def test_a_copy_of_the_prompt_s_example_is_dropped(real):
    reasoner = role("<think>the five steps</think><answer>B</answer>")
    assert (
        videorft.Pipeline(role(ACCOUNT), reasoner, None).write(real).dropped == "ill-formed draft"
    )
    example = {"query": "the question", "options": ["four", "short"], "answer": "short"}
    clip = Clip(dataset="own", video="bars", source=real.source, segments=(Segment(0, 1, "cats"),))
    pipeline = video_thinker.Pipeline(role(json.dumps(example)), None, None, min_frames=1)
    assert pipeline.write(clip).dropped == "no usable question"


def test_template_traces_earn_full_rewards_and_teach_the_form(questions, smoke, view, tmp_path):
    pipeline = video_thinker.Pipeline(None, None, None, min_frames=12)
    traces, student = [(q, pipeline.write(q).trace) for q in questions], TrainableModel(BASE, view)
    for question, trace in traces:
        task = VIDEO_THINKER.task(question, 6)
        text = student.row(task, trace)["completion"][0]["content"][0]["text"]
        assert VIDEO_THINKER.judge(task, text) == {"format": 1, "accuracy": 1}
    assert VIDEO_THINKER.judge(task, text.replace(" to ", " and "))["format"] == 0
    VIDEO_THINKER.sft(BASE, traces, tmp_path, smoke.videorft.sft.but(steps=1), view)
    trace = rcot.ask(question.open(), question.query, question.options, policy=tmp_path).trace
    assert trace.settings["recipe"] == "video-thinker"


def test_a_batch_answers_as_one_by_one_and_better_than_chance(questions, tmp_path):
    table = {"base": BASE, "majority": rcot.Variant(BASE, from_truth=majority(questions))}
    together = rcot.run_variants(tmp_path / "all", table, questions, recipe=SDRL, batch=32)
    alone = [
        rcot.ask(q.open(), q.query, q.options, policy=BASE, recipe=SDRL, type=q.type)
        for q in questions[:4]
    ]
    assert [t.answer for t in together.traces("base")[:4]] == [r.trace.answer for r in alone]
    assert all(together.summary(name)["accuracy"] > 0.45 for name in table)


@pytest.mark.slow
@pytest.mark.parametrize("stock", [True, False])
def test_weights_of_one_train_exactly_as_no_weights(
    questions, settings, view, tmp_path, monkeypatch, stock
):
    """In stock trl, and with prompts shared."""
    monkeypatch.setattr(grpo, "make_trainer", partial(grpo.make_trainer, stock=stock))
    hard = [question for question in questions if question.kind in ("order", "direction")]
    ones = Weights(cvk_strength=0, dvr_strength=0)
    trained = {}
    for name, weights in {"stock": None, "ones": ones, "sdrl": Weights()}.items():
        own = settings.but(accumulation=2)
        history = replace(SDRL, weights=weights).grpo(BASE, hard, tmp_path / name, own, view)
        trained[name] = load_file(tmp_path / name / "model.safetensors")

    def same(name):
        return all(torch.equal(w, trained[name][key]) for key, w in trained["stock"].items())

    assert same("ones") and not same("sdrl")
    assert history.last("weights/mean")["weights/mean"] != 1


def test_hopeless_groups_and_missing_sections_are_counted(questions, settings, view, tmp_path):
    hopeless = replace(SDRL, rewards={"accuracy": lambda attempt: 0})
    history = hopeless.grpo(
        BASE, questions, tmp_path, settings.but(steps=1), view.but(max_new_tokens=3)
    )
    keys = ("weights/no_right_answer", "weights/missing_section", "weights/mean")
    assert history.last(*keys) == dict.fromkeys(keys, 1)


def test_a_section_s_tokens():
    pieces = ["<th", "ink>", "A", "", "é", " dog</", "think>", "<think></think>", "<think>cut"]
    assert places(pieces, "think") == [2, 3, 4, 5]


def test_a_group_shows_its_weights(questions, view):
    torch.manual_seed(0)
    task = SDRL.task(next(q for q in questions if q.kind == "order"), 6)
    group = sample_group(
        TrainableModel(BASE, view), task, SDRL.rubric(), 8, 1.0, Weights(dvr="static")
    )
    tokens = next(rollout for rollout in group.rollouts if rollout.advantage).tokens
    heaviest = max(tokens, key=lambda token: abs(token.weight))
    assert heaviest.entropy > 0.5 and heaviest.weight / tokens[0].weight > 1.2


@pytest.mark.parametrize("reward", [lambda _: 1 / 0, lambda _: None, lambda _: float("nan")])
def test_a_failing_reward_raises(questions, settings, view, tmp_path, reward):
    with pytest.raises((ZeroDivisionError, ValueError), match=r"division|the reward mine gave"):
        replace(GRPO, rewards={"mine": reward}).grpo(BASE, questions, tmp_path, settings, view)


def test_grpo_gets_the_videos_that_were_not_taught(questions):
    taught, fresh = curation.divide(questions, 2)
    assert len({q.video for q in taught}) == 2
    assert {q.video for q in taught}.isdisjoint(q.video for q in fresh)
    assert len(taught) + len(fresh) == len(questions)
    for videos in (None, 1000):  # which leave no other video
        assert curation.divide(questions, videos) == (list(questions), list(questions))


@pytest.mark.weights
def test_the_semantic_reward_on_real_siglip(real, tmp_path):
    from clips import save_frames
    from skimage import data

    question = replace(real, source=save_frames(tmp_path / "cat", [data.cat()]))
    settings = Semantic(model="google/siglip-base-patch16-224", frames=1)
    # The gate opens whatever the reward for a right answer is called.
    recipe = GRPO.but(semantic=settings, rewards={"correct": GRPO.rewards["accuracy"]})
    rubric, task = recipe.rubric(), GRPO.task(question, 1)
    said = [("a tabby cat", "B"), ("a train in the snow", "B"), ("a tabby cat", "A")]
    reply = "<think>A cat. I see {}.</think><answer>{}</answer>".format
    fitting, other, wrong = (rubric(task, reply(*each)).rewards["semantic"] for each in said)
    assert fitting > other + 0.1 and wrong == 0
    assert len(semantic._siglip(settings.model, 1).videos) == 1


@pytest.mark.weights
def test_rcot_seg_takes_both_ideas_by_its_settings(nano, taught, smoke, view, tmp_path):
    scans = [task for task, _ in taught if task.turn.step == "scan"]
    own = smoke.grpo.but(
        steps=1, checks=0, weights={"cvk": "supervised"}, semantic=smoke.transfer.semantic
    )
    last = from_settings(own).grpo(nano, scans, tmp_path, own, view).rows[-1]
    assert last["weights/mean"] > 1.05 and last["rewards/semantic/mean"] > 0


@pytest.mark.slow
def test_the_example_in_the_docs(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    code = re.findall(r"```python\n(.*?)```", page, re.S)[-1]
    assert len(code.splitlines()) < 30
    for name in ("params.yaml", "reports"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    exec(code, made := {})
    assert 0 < made["history"].last("rewards/brevity/mean")["rewards/brevity/mean"] < 1
    assert made["metrics"]["recipe"] == "brief" and made["metrics"]["accuracy"] > 0.25
