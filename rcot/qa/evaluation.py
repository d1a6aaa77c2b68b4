"""Answer every question of a dataset, then score the replies."""

import json
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from rcot.data.qa import read_questions
from rcot.data.question import Question
from rcot.errors import InputError
from rcot.evaluation import claim_folder
from rcot.files import check_out, write_text
from rcot.inference import usual_frames
from rcot.policy import load_vlm
from rcot.policy.vlm import VLMPolicy
from rcot.qa import scoring
from rcot.qa.asking import answer_all, trained_recipe
from rcot.recipes import Recipe, as_recipe
from rcot.scoring import FORMAT, RUN_FILE
from rcot.settings import check_least
from rcot.team import join
from rcot.trace import Trace


def evaluate(
    dataset: str,
    root: str | os.PathLike[str],
    out: Path,
    split: str,
    limit: int | None,
    policy: Any,
    recipe: Recipe | str | None = None,
    frames: int | None = None,
) -> dict[str, Any]:
    """As `rcot.evaluate`, which calls this for a set of questions."""
    check_least("frames", frames, 1)
    questions = check_request(dataset, root, out, split, limit)
    recipe, policy = as_recipe(recipe) if recipe else None, load_vlm(policy)
    recipe, frames = recipe or trained_recipe(policy), frames or usual_frames(policy)
    about = {"dataset": dataset, "split": split, "recipe": recipe.name, "frames": frames}
    run = about | {"sections": recipe.sections, "policy": policy.settings, "models": policy.models}

    with join() as team, ExitStack() as held:
        claim_folder(team, out, run, Path(root), held)
        mine = sorted(team.share(questions, lambda q: q.video), key=lambda q: q.video)
        with tqdm(mine, "questions", unit="question") as bar:
            own = {q.id: _row(q, _trace(q, out, policy, recipe, frames)) for q in bar}
        by_id = {id_: row for part in team.gather(own) for id_, row in part.items()}
        rows = [by_id[question.id] for question in questions]

        def finish() -> dict[str, Any]:
            lines = ({"format": FORMAT, "id": row["id"], "reply": row["reply"]} for row in rows)
            write_text(out / scoring.REPLIES, "".join(json.dumps(line) + "\n" for line in lines))
            return scoring.write_scores(rows, out, about)

        return team.by_leader(finish)


def check_request(
    dataset: str, root: str | os.PathLike[str], out: Path, split: str, limit: int | None
) -> list[Question]:
    """The questions to run. All that can be refused before a model is loaded is refused here."""
    check_least("limit", limit, 1)
    questions = read_questions(dataset, root, split)[:limit]
    if not any(question.scene or question.source.exists() for question in questions):
        raise InputError(f"none of the split's videos is there, such as {questions[0].source}")
    check_out(out, (scoring.REPLIES, "traces", RUN_FILE))
    check_out(out, scoring.OUTPUTS)
    return questions


def last_reply(trace: Trace) -> str | None:
    """None if the model was never reached."""
    return (trace.calls[-1].reply or None) if trace.calls else None


def _row(question: Question, trace: Trace) -> scoring.Row:
    row = scoring.measure(question, last_reply(trace))
    return row | {"error": trace.error} if trace.error else row


def _trace(question: Question, out: Path, policy: VLMPolicy, recipe: Recipe, frames: int) -> Trace:
    """The saved one, if it answers what the dataset still asks; otherwise a new one."""
    path = out / "traces" / f"{question.id}.json"
    if path.exists() and path.stat().st_size:  # a power cut can leave it empty
        earlier, asked = Trace.load(path), (question.query, question.options)
        if earlier.answer and (earlier.query, earlier.options) == asked:
            return earlier
    try:
        question.open()
    except InputError as error:
        trace = Trace.unread(question.video, question.query, error)
        trace = replace(trace, settings={"recipe": recipe.name})
    else:
        (trace,) = answer_all(policy, [recipe.task(question, frames)], recipe)
    write_text(path, trace.to_json())
    return trace
