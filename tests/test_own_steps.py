"""A `Tool`: a step of the user's own, which is run, traced, shown and trained."""

from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest
from PIL import Image

import rcot
from rcot.loop import Run, run_loop
from rcot.policy import Chat, Codec, Episode, VLMPolicy
from rcot.policy.replies import MalformedReply
from rcot.policy.tool import Tool
from rcot.recipes import GRPO, RCOT_SEG
from rcot.trace import Grounding


@dataclass(frozen=True)
class Count(Tool):
    step: str = "count"

    def prompt(self, episode):
        return [0, Image.new("L", (2000, 1000)), f"how many {episode.query}"]

    def parse(self, reply, episode):
        if not reply.isdecimal():
            raise MalformedReply("it is not a number")
        return int(reply)


class Says(Chat):
    def __init__(self, *replies):
        self.replies = iter(replies)
        self.messages = []

    def reply(self, message, max_new_tokens):
        self.messages.append(message)
        return next(self.replies)


def count(run):
    counted = run.policy.ask(run.episode, Count(frame=3))
    run.draft.grounding = Grounding((), reasoning=f"there are {counted + 1}")


def run(video, chat, loop=count):
    policy = VLMPolicy(chat, codec=Codec(scan_pixels=56**2, keyframe_pixels=112 * 224))
    return run_loop(loop, Run(policy, Episode(video, "bars", (1, 3))), {})[0]


def test_a_tool_is_asked_again_after_a_bad_reply_and_is_traced(video, tmp_path):
    chat = Says("many", "2")
    trace = run(video, chat)
    assert trace.grounding.reasoning == "there are 3"
    picture = chat.messages[0][1]
    assert (picture.mode, picture.size) == ("RGB", (224, 112))
    assert "it is not a number" in chat.messages[1][-1]

    (tmp_path / "trace.json").write_text(trace.to_json())
    first, second = rcot.Trace.load(tmp_path).calls
    assert (first.step, first.frames, first.error) == ("count", (0, 3), "it is not a number")
    assert first.prompt == "[frame 0]\n[a picture made of frame 3]\nhow many bars"
    assert (second.reply, second.error) == ("2", None)


def test_a_tool_with_no_usable_reply_fails_the_run(video):
    trace = run(video, Says("a", "b", "c"))
    assert trace.outcome == "failed" and "no usable count reply" in trace.error


@pytest.mark.parametrize(
    ("prompt", "cause"), [("how many", "must return a list, not a str"), ([0.5], "gave a float")]
)
def test_a_prompt_of_the_wrong_kind(video, monkeypatch, prompt, cause):
    monkeypatch.setattr(Count, "prompt", lambda self, episode: prompt)
    with pytest.raises(rcot.InputError, match=f"Count.prompt {cause}"):
        run(video, Says())


def test_a_reward_names_a_tool_by_its_class(train):
    task = rcot.Task(train[0], 2, Count(frame=0))
    policy = VLMPolicy(Says())
    recipe = RCOT_SEG.with_reward(lambda attempt: attempt.answer, 0.5, steps=Count, name="many")
    assert recipe.judge(task, "4", policy) == {"format": 0, "many": 2}
    assert not recipe.rewards["many"].applies("ground")
    with pytest.raises(rcot.InputError, match="or give a Tool's class"):
        rcot.Reward(len, steps=["count"])
    with pytest.raises(rcot.InputError, match="cannot judge your step count"):
        GRPO.judge(task, "4", policy)


def test_sft_teaches_a_tool_s_reply_as_it_is_given(nano, train, smoke):
    from rcot.train.model import TrainableModel

    row = TrainableModel(nano, smoke.view).row(rcot.Task(train[0], 2, Count(frame=0)), "2")
    assert len(row["images"]) == 2
    assert row["completion"][0]["content"][0]["text"] == "2"


@pytest.mark.slow
def test_the_notebook_trains_a_zoom(tmp_path, tiny_sam2):
    root = Path(__file__).parent.parent
    notebook = nbformat.read(root / "notebooks/21_your_own_tool.ipynb", 4)
    parameters, *cells = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    made = {"__name__": "__main__"}
    exec(parameters, made)
    made |= {"clone": root, "out": tmp_path, "tracker": tiny_sam2}
    made |= {"videos": {"train": 4, "val": 1}, "steps": 1, "prompts": 1}
    for cell in cells:
        exec(cell.replace("%matplotlib inline", ""), made)

    assert [call.step for call in made["result"].trace.calls] == ["scan", "ground", "zoom"]
    assert made["table"]["advantage"].corr(made["table"]["change in log π"]) > 0.5
    assert made["results"].history("zoom").last("episodes/replies")["episodes/replies"] > 2
    assert "finding" in made["rows"]["plain"]
