"""The nano model is taught at most two rejections, and must still get through any number."""

import pytest

import rcot
from rcot import aks
from rcot.loop import Run, run_loop
from rcot.policy import Chat, Codec, Episode, VLMPolicy


class Stubborn(Chat):
    """It rejects every frame, and always names the first."""

    def reply(self, message, max_new_tokens):
        text = " ".join(part for part in message if isinstance(part, str))
        if "ground" in text:
            return "<answer> [] </answer>"
        answer = "B" if "verify" in text else "1"
        return f"<description> a square </description> <answer> {answer} </answer>"


def locate(policy, video, query, max_rounds):
    episode = Episode(video, query, video.sample(6))
    return run_loop(aks.locate, Run(policy, episode, max_rounds), {})[0]


@pytest.mark.parametrize("max_rounds", [2, 4, 8])
def test_a_model_that_names_a_rejected_frame_is_shown_only_the_others(video, max_rounds):
    trace = locate(VLMPolicy(Stubborn(), codec=Codec(language="nano")), video, "it", max_rounds)
    assert trace.outcome == "absent"
    assert tuple(round_.frame for round_ in trace.rounds) == trace.frames[:max_rounds]
    reselections = [call for call in trace.calls if call.step == "reselect"]
    assert [call.error for call in reselections[:4]] == ["frame 1 was already rejected"] * 3 + [
        None
    ]
    last = reselections[-1]
    assert len(last.frames) == 6 and set(last.frames) == set(trace.frames[len(trace.rounds) - 1 :])


def test_a_model_that_names_a_rejected_frame_between_two_gets_another(video):
    class Between(Stubborn):
        def reply(self, message, max_new_tokens):
            return super().reply(message, max_new_tokens).replace("> 1 <", "> 1 to 2 <")

    trace = locate(VLMPolicy(Between(), codec=Codec(language="nano")), video, "it", max_rounds=8)
    tried = [round_.frame for round_ in trace.rounds]
    assert trace.outcome == "absent" and tried[0] not in trace.frames and len(set(tried)) == 6


def test_the_committed_model_judges_every_frame_of_a_video_with_no_target(nano, train):
    expression = next(e for e in train if not e.has_target)
    trace = locate(rcot.load_policy(nano), expression.open(), expression.query, max_rounds=8)
    assert trace.outcome == "absent"
    assert len({round_.frame for round_ in trace.rounds}) == len(trace.frames)
