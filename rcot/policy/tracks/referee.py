"""A VLM as the judge of close candidates: it sees them numbered on a few frames, and picks."""

import re
import time

import numpy as np

from rcot.policy.chat import Chat
from rcot.policy.marks import draw_mark
from rcot.policy.tracks.scene import Scene
from rcot.policy.tracks.store import TrackStore
from rcot.runtime.errors import PolicyError
from rcot.trace import Call

FRAMES = 6
SIDE = 512  # the longer side of each, in pixels
MAX_TOKENS = 1024
QUESTION = (
    "These frames are from one video, in order. Objects {numbers} are marked, and each keeps its "
    'number. Which of them are meant by "{query}"? Reply with their numbers between <answer> and '
    "</answer>, or with 0 there if none is."
)


def picked(
    chat: Chat, store: TrackStore, scene: Scene, indices: list[int], query: str, calls: list[Call]
) -> list[int]:
    """Those of the tracks at these indices that the VLM says the query means."""
    started = time.perf_counter()
    first = min(scene.tracks[index].first for index in indices)
    last = max(scene.tracks[index].last for index in indices)
    frames = sorted({scene.frame(look) for look in np.linspace(first, last, FRAMES)})
    pictures = []
    for frame in frames:
        picture = store.picture(frame)
        for index in indices:
            box = scene.tracks[index].box(scene.time(frame))
            if box:
                draw_mark(picture, box, index + 1)
        picture.thumbnail((SIDE, SIDE))
        pictures.append(picture)

    numbers = sorted(index + 1 for index in indices)
    question = QUESTION.format(numbers=", ".join(map(str, numbers)), query=query)
    reply = chat.reply([*pictures, question], MAX_TOKENS)
    answer = reply.rpartition("<answer>")[2].partition("</answer>")[0]
    named = {int(number) for number in re.findall(r"\d{1,6}", answer)}
    error = None
    if not named or not named <= {0, *numbers}:
        error = f"the judge's reply {reply[-200:]!r} does not choose among {numbers}"
    seconds = time.perf_counter() - started
    calls.append(Call("reselect", tuple(frames), question, str(reply), seconds, error))
    if error:
        raise PolicyError(error)
    return [index for index in indices if index + 1 in named]
