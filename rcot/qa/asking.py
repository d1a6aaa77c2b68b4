"""A video and a question in, an answer and its trace out."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace

from rcot import __version__
from rcot.cot.samples import QuestionTask
from rcot.data.question import unlabelled
from rcot.errors import InputError, PolicyError
from rcot.inference import Result, clean_query, usual_frames
from rcot.masks import Masks
from rcot.policy import load_vlm
from rcot.policy.base import Ask, Episode
from rcot.policy.vlm import VLMPolicy
from rcot.recipes import GRPO, RECIPES, Recipe, as_recipe
from rcot.settings import ANSWER_TYPES, check_choice, check_least
from rcot.trace import LETTERS, AnswerType, Trace, remember
from rcot.video import Video, as_video


def ask(
    video: Video | str | os.PathLike[str],
    question: str,
    options: Sequence[str] = (),
    *,
    policy: VLMPolicy | str | os.PathLike[str] = "auto",
    recipe: Recipe | str | None = None,
    frames: int | None = None,
    type: AnswerType | None = None,
) -> Result:
    """Answer a question about the video. With `options`, `result.answer` is a letter.

    `recipe` sets the form of the reasoning; by default it is the one that the model was trained
    in. `type` says what an answer without options is: `free-form` unless given.
    Bad input raises `InputError`. A policy that cannot answer gives the outcome `failed`.
    """
    query, options = check_question(question, options, type)
    check_least("frames", frames, 1)
    video, recipe = as_video(video), as_recipe(recipe) if recipe else None
    policy = load_vlm(policy)
    recipe = recipe or trained_recipe(policy)
    turn = Ask(
        options=options,
        type="multiple choice" if options else type or "free-form",
        sections=recipe.sections,
    )
    episode = Episode(video, query, video.sample(frames or usual_frames(policy)))
    trace = answer(policy, episode, turn, recipe)
    remember(trace, **({} if video.path.exists() else {"video": video}))
    return Result(video, Masks(video), trace)


def check_question(
    question: str, options: Sequence[str], type_: str | None
) -> tuple[str, tuple[str, ...]]:
    """The question and its options as a policy is to see them."""
    check_choice("type", type_, ANSWER_TYPES)
    if isinstance(options, str) or len(options) == 1 or len(options) > len(LETTERS):
        raise InputError(f"a question has no options, or a list of 2 to {len(LETTERS)}")
    if type_ and bool(options) != (type_ == "multiple choice"):
        raise InputError(f"a {type_} question {'has no' if options else 'needs'} options")
    cleaned = [clean_query(option, f"option {n}") for n, option in enumerate(options, 1)]
    return clean_query(question, "the question"), unlabelled(cleaned)


def trained_recipe(policy: VLMPolicy) -> Recipe:
    """The form that the model was trained to reply in; a plain <think> if rcot did not train it."""
    if (sections := policy.codec.sections) is None:
        return GRPO
    known = (recipe for recipe in RECIPES.values() if recipe.sections == sections)
    return next(known, Recipe("its own", sections))


def answer(
    policy: VLMPolicy, episode: Episode, turn: Ask, recipe: Recipe, first: str | None = None
) -> Trace:
    """`first` is the model's first reply, if that has been had already."""
    video, started = episode.video, time.perf_counter()
    trace = Trace(
        query=episode.query,
        outcome="failed",
        video=video.info,
        frames=episode.frames,
        options=turn.options,
        settings={"recipe": recipe.name, "type": turn.type, "frames": len(episode.frames)}
        | {"policy": policy.settings, "rcot": __version__},
        models=policy.models,
    )
    try:
        trace = replace(trace, outcome="answered", answer=policy.ask(episode, turn, first))
    except PolicyError as failure:
        trace = replace(trace, error=str(failure))
    timings = {"reasoning": time.perf_counter() - started}
    return replace(trace, calls=tuple(episode.calls), timings=timings)


def answer_all(
    policy: VLMPolicy, tasks: Sequence[QuestionTask], recipe: Recipe, batch_size: int = 1
) -> list[Trace]:
    """The policy gets frames, a question and its options, and no truth but a task's own hint."""
    from rcot.policy.local import LocalChat

    traces = []
    for start in range(0, len(tasks), batch_size):
        asked = [(task.episode(), task.turn) for task in tasks[start : start + batch_size]]
        firsts: Sequence[str | None] = [None] * len(asked)
        if len(asked) > 1 and isinstance(policy.chat, LocalChat):
            messages = [policy.question(*pair) for pair in asked]
            firsts = policy.chat.replies(messages, policy.max_new_tokens)
        for pair, first in zip(asked, firsts, strict=True):
            traces.append(answer(policy, *pair, recipe, first))
    return traces
