"""Results and evaluation folders to look at, made without a tracker."""

import json
import shutil
from dataclasses import replace

import numpy as np
from clips import numbered, save_frames
from scripted import ACCEPT, BOX, REJECT, SCAN, scripted

import rcot
from rcot import aks
from rcot.eval.tables import write_rows
from rcot.loop import Run, run_loop
from rcot.policy import Episode
from rcot.recipes import accuracy_reward
from rcot.render.group import Group, Rollout, Token
from rcot.video.masks import Masks

MARKUP = '"><img src=x onerror="document.title=1"></script><b>$x^$</b>'
TWO_ROUNDS = (SCAN, REJECT, "<think>try later</think><answer>9</answer>", ACCEPT, BOX)


def square(frame, off=0):
    """It shows on frames 4 to 19 of 24."""
    mask = np.zeros((96, 128), np.uint8)
    mask[24:48, 32 + off : 96 + off] = 4 <= frame < 20
    return mask


def reason(video, query, policy):
    """RCoT-Seg up to its tracking."""
    return run_loop(aks.locate, Run(policy, Episode(video, query, video.sample(12))), {})[0]


def result(folder, replies=TWO_ROUNDS, query="the bar"):
    """Frame 3 is rejected and frame 17 accepted. From frame 12 on, the mask is half off."""
    if not folder.exists():
        save_frames(folder, map(numbered, range(24)))
    video = rcot.Video(folder)
    trace, masks = reason(video, query, scripted(*replies)), Masks(video)
    for frame in range(24) if trace.outcome == "found" else ():
        masks[frame] = square(frame, off=32 * (frame >= 12))
    return rcot.Result(video, masks, replace(trace, visible=masks.visible()))


def evaluation(folder, count):
    """Row n scores n / count. Every tenth is absent, and row 7's query is markup."""
    found = result(folder / "frames")
    rows = []
    for n in range(count):
        query, outcome = MARKUP if n == 7 else f"query {n}", "found" if n % 10 else "absent"
        kind = ("moves", "stays")[n % 2]
        names = {"video": f"clip-{n // 100}", "expression": str(n), "query": query}
        rows.append(names | {"JF": n / count, "kind": kind})
        trace = replace(
            found.trace, query=query, outcome=outcome, rounds=found.trace.rounds[n % 3 > 0 :]
        )
        (path := folder / f"traces/{names['video']}/{n}.json").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text(replace(trace, calls=()).to_json())
    found.masks.save(folder / "predictions/clip-0/7")
    shutil.copytree(folder / "predictions/clip-0/7", folder / "predictions/clip-0/1")
    write_rows(folder / "expressions.csv", rows)
    (folder / "run.json").write_text(json.dumps({"format": 1, "dataset": "custom", "split": "val"}))
    return folder


def group():
    def rollout(answer, reward, advantage):
        words = [("<answer>", 0.0), (answer, 0.7), ("</answer>", 0.0)]
        tokens = tuple(Token(0, text, entropy, advantage / 6) for text, entropy in words)
        return Rollout("".join(dict(words)), tokens, {"format": 1.0, "answer": reward}, advantage)

    return Group("the bar", "verify", (rollout("A", 1.0, 0.71), rollout(MARKUP, 0.0, -0.71)))


def accuracy(task, reply):
    """How well a teacher's reply agrees with the truth."""
    return accuracy_reward(rcot.Attempt(task.example, "", reply, (), task.turn, task.frames))
