"""What a VLM is asked at each step. The paper gives no prompts, so these are rcot's own.

A prompt is a list of parts: text, or the index of a frame to show there. A model sees the sampled
frames numbered from 1, whatever the video's length.
"""

from collections.abc import Sequence

from rcot.policy.base import Ask, Episode, Turn
from rcot.policy.replies import NOTHING, Canvas
from rcot.trace import LETTERS, Round, Segment

Prompt = list[str | int]

THINK = "<think>your reasoning</think>\n"
SECTIONS = {
    "summary": "what happens in the video, in order",
    "time": "start-end, in seconds",
    "caption": "what that stretch shows",
    "think": "your reasoning",
}
ANSWERS = {
    "multiple choice": "the option's letter",
    "numerical": "a number",
    "regression": "a number",
    "OCR": "the text, exactly as it is written",
    "free-form": "a short answer",
}


def prompt(episode: Episode, turn: Turn, canvas: Canvas, reasoning: bool, version: int) -> Prompt:
    if isinstance(turn, Ask):
        return question(episode, turn)
    if turn.step == "presence":
        *parts, text = presence(episode)
    elif turn.frame is None:
        first = turn.step == "scan"
        *parts, text = (
            scan(episode, version) if first else reselect(episode, turn.description, turn.rejected)
        )
    elif turn.step == "verify":
        *parts, text = verify(episode, turn.description, turn.frame)
    else:
        *parts, text = ground(episode, turn.description, turn.frame, canvas)
    return [*parts, text if reasoning else "".join(str(text).rsplit(THINK, 1))]


def scan(episode: Episode, version: int) -> Prompt:
    otherwise = f", or {NOTHING} if the target is not there" * (version > 1)
    return [
        *_filmstrip(episode),
        f'These frames come from one video, in order. We are looking for: "{episode.query}".\n'
        "Describe the video in two or three sentences, with what tells the target apart. Then "
        "choose the one frame that shows the target most clearly. Reply in this form:\n"
        "<think>your reasoning</think>\n<description>the description</description>\n"
        f"<answer>a frame number from 1 to {len(episode.frames)}{otherwise}</answer>",
    ]


def presence(episode: Episode) -> Prompt:
    return [
        *_filmstrip(episode),
        f'These frames come from one video, in order. We are looking for: "{episode.query}".\n'
        "Is it anywhere in the video? Check each thing that is said of it.\n"
        "A. Yes: something fits all of it, on one frame or more.\n"
        "B. No: there is no such thing, or only something like it.\n"
        "Reply in this form:\n<think>your reasoning</think>\n<answer>A or B</answer>",
    ]


def verify(episode: Episode, description: str, frame: int) -> Prompt:
    return [
        frame,
        _context(episode, description, frame)
        + "Does this frame show enough to pick the target out?\n"
        "A. Yes: it is in view and can be told from everything else.\n"
        "B. No: it is missing or hidden, or could be mistaken for something else.\n"
        "Reply in this form:\n<think>your reasoning</think>\n<answer>A or B</answer>",
    ]


def reselect(episode: Episode, description: str, rejected: Sequence[Round]) -> Prompt:
    reasons = "".join(
        f"- Frame {episode.number(r.frame)}: {r.verdict.reasoning or 'no reason given'}\n"
        for r in rejected
    )
    left = ", ".join(str(episode.number(frame)) for frame in episode.untried(rejected))
    return [
        *_filmstrip(episode),
        f"These frames come from one video, in order. {description}\n"
        f'We are looking for: "{episode.query}". These frames did not show enough:\n{reasons}'
        "Choose the best of the other frames. Reply in this form:\n"
        f"<think>your reasoning</think>\n<answer>one of {left}</answer>",
    ]


def ground(episode: Episode, description: str, frame: int, canvas: Canvas) -> Prompt:
    return [
        frame,
        _context(episode, description, frame)
        + "Give a box around each object that is the target, and a point on it. Coordinates run "
        f"from 0 to {canvas.width} across the image and from 0 to {canvas.height} down. If the "
        "target is not there, answer []. Reply in this form:\n<think>your reasoning</think>\n"
        '<answer>[{"bbox_2d": [x0, y0, x1, y1], "point_2d": [x, y], "label": "name"}]</answer>',
    ]


def question(episode: Episode, turn: Ask) -> Prompt:
    form = "".join(f"<{tag}>{SECTIONS.get(tag, tag)}</{tag}>\n" for tag in turn.sections)
    again = ", with a time, a caption and a thought for each stretch that matters"
    return [
        *timed_frames(episode),
        (f"Hint: {turn.description}.\n" if turn.description else "")
        + f"Question: {with_options(episode.query, turn.options)}\n"
        f"Reply in this form{again * ('time' in turn.sections)}:\n"
        f"{form}<answer>{ANSWERS[turn.type]}</answer>",
    ]


def with_options(query: str, options: Sequence[str]) -> str:
    return "\n".join([query, *(f"{a}. {b}" for a, b in zip(LETTERS, options, strict=False))])


def hint(segments: Sequence[Segment], spans: bool = True, captions: bool = True) -> str:
    told = ([f"from {s.start:g} to {s.end:g}" * spans, s.caption * captions] for s in segments)
    return " and ".join(filter(None, (" ".join(filter(None, parts)) for parts in told)))


def timed_frames(episode: Episode) -> Prompt:
    parts: Prompt = []
    for frame in episode.frames:
        parts += [f"At {episode.video.time(frame):.1f} s:", frame]
    return parts


def retry(prompt: Prompt, fault: str, attempt: int) -> Prompt:
    """The prompt again with what was wrong; unchanged, it would get the same greedy reply."""
    return [*prompt, f"\nReply {attempt} could not be used: {fault}. Keep to the form above."]


def _filmstrip(episode: Episode) -> Prompt:
    parts: Prompt = []
    for number, frame in enumerate(episode.frames, 1):
        parts += [f"Frame {number}:", frame]
    return parts


def _context(episode: Episode, description: str, frame: int) -> str:
    return (
        f"This is frame {episode.number(frame)} of {len(episode.frames)} from a video. "
        f'{description}\nWe are looking for: "{episode.query}".\n'
    )
