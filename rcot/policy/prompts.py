"""What a VLM is asked at each step. These prompts are rcot's own, and not the paper's.

A prompt is a list of parts: text, the index of a frame to show there, or a tool's own picture. A
model sees the sampled frames numbered from 1, whatever the video's length.
"""

from collections.abc import Mapping, Sequence

from PIL import Image

from rcot.policy.base import Ask, Episode, Pick, Turn, on_offer
from rcot.policy.replies import NOTHING, Canvas
from rcot.trace import LETTERS, Segment

Prompt = list[str | int | Image.Image]

SECTIONS = {
    "summary": "what happens in the video, in order",
    "time": "start-end, in seconds",
    "caption": "what that stretch shows",
    "think": "your reasoning",
    "description": "the description",
}
ANSWERS = {
    "multiple choice": "the option's letter",
    "numerical": "a number",
    "regression": "a number",
    "OCR": "the text, exactly as it is written",
    "free-form": "a short answer",
}
BOXES = '[{"bbox_2d": [x0, y0, x1, y1], "point_2d": [x, y], "label": "name"}]'

_FRAMES = "These frames come from one video, in order. "
_QUERY = 'We are looking for: "{query}".'
_FRAME = "This is frame {number} of {count} from a video. {description}\n" + _QUERY + "\n"
_JUDGE = (
    "Does this frame show enough to pick the target out?\n"
    "A. Yes: it is in view and can be told from everything else.\n"
    "B. No: it is missing or hidden, or could be mistaken for something else.\n"
)
_BOX = (
    "Give a box around each object that is the target, and a point on it. Coordinates run "
    "from 0 to {width} across the image and from 0 to {height} down. "
    "If the target is not there, answer []. "
)
_RESELECT = _FRAMES + "{description}\n" + _QUERY + " These frames did not show enough:\n{rejected}"
_FIRST = {
    "scan": (
        f"{_FRAMES}{_QUERY}\n"
        "Describe the video in two or three sentences, with what tells the target apart. "
        "Then choose the one frame that shows the target most clearly. "
    ),
    "presence": (
        f"{_FRAMES}{_QUERY}\n"
        "Is it anywhere in the video? Check each thing that is said of it.\n"
        "A. Yes: something fits all of it, on one frame or more.\n"
        "B. No: there is no such thing, or only something like it.\n"
    ),
    "verify": _FRAME + _JUDGE,
    "reselect": _RESELECT + "Choose the best of the other frames. ",
    "ground": _FRAME + _BOX,
    "pick": (
        f"{_FRAME}Some objects have a numbered box. "
        "List the number of each one that is the target, or answer [] if none is. "
    ),
    "answer": "{hint}Question: {question}\n",
}
_THIRD = _FIRST | {
    "scan": (
        f"{_FRAMES}{_QUERY} It may be one object, several, or not there at all.\n"
        "Choose the frame that has the evidence: the one on which the target can best be told from "
        "everything like it. If an event picks it out, that is a frame during the event.\n"
        "The next steps will see that frame and your description, but not the video. So describe "
        "each target: how it looks, what it does and when, and where it is among its look-alikes. "
    ),
    "reselect": (
        f"{_RESELECT}Of the other frames, choose the one on which the target can best be told "
        "from everything like it. "
    ),
}
# A checkpoint keeps the wording that it was trained on. In the first, a scan must name a frame.
# From the third, the frames are timed. The fourth also offers the frames between those shown.
WORDINGS = {1: _FIRST, 2: _FIRST, 3: _THIRD, 4: _THIRD}
FIELDS = "query description count number rejected width height hint question".split()


def prompt(
    episode: Episode,
    turn: Turn,
    canvas: Canvas,
    reasoning: bool,
    wording: int,
    templates: Mapping[str, str],
) -> Prompt:
    """The frames, then the question, then the form of the reply.

    Args:
        episode: The video, the query and the sampled frames.
        turn: Which of the loop's questions to ask.
        canvas: The range of the coordinates that the model is to write.
        reasoning: Whether to ask for a <think> before the answer.
        wording: Which of `WORDINGS` to use.
        templates: The user's own questions, by step, in place of that wording's.
    """
    step = "pick" if isinstance(turn, Pick) else turn.step
    template = templates[step] + "\n" if step in templates else WORDINGS[wording][step]
    question = template.format(
        query=episode.query,
        description=turn.description,
        count=len(episode.frames),
        number="" if turn.frame is None else episode.number(turn.frame),
        rejected=_rejections(episode, turn),
        width=canvas.width,
        height=canvas.height,
        hint=f"Hint: {turn.description}.\n" if turn.description else "",
        question=with_options(episode.query, turn.options if isinstance(turn, Ask) else ()),
    )
    form = _form(turn.tags(reasoning), _answer(episode, turn, wording))
    return [*_frames(episode, turn, wording), question + form]


def _rejections(episode: Episode, turn: Turn) -> str:
    lines = []
    for round_ in turn.rejected:
        reason = round_.verdict.reasoning or "no reason given"
        lines.append(f"- Frame {episode.name(round_.frame)}: {reason}\n")
    return "".join(lines)


def _form(tags: Sequence[str], answer: str) -> str:
    opening = "Reply in this form"
    if "time" in tags:
        opening += ", with a time, a caption and a thought for each stretch that matters"
    sections = [f"<{tag}>{SECTIONS.get(tag, tag)}</{tag}>" for tag in tags]
    return "\n".join([f"{opening}:", *sections, f"<answer>{answer}</answer>"])


def _frames(episode: Episode, turn: Turn, wording: int) -> Prompt:
    if isinstance(turn, Ask):
        return timed_frames(episode)
    if turn.frame is not None:
        return [turn.frame]
    parts: Prompt = []
    for number, frame in enumerate(episode.frames, 1):
        label = f"Frame {number}"
        if wording > 2:
            label += f", at {episode.video.time(frame):.1f} s"
        parts += [f"{label}:", frame]
    return parts


def _answer(episode: Episode, turn: Turn, wording: int) -> str:
    """What the model is told to put in its <answer>."""
    if isinstance(turn, Ask):
        return ANSWERS[turn.type]
    if isinstance(turn, Pick):
        return f"a list of numbers from 1 to {len(turn.candidates)}"
    if turn.step == "scan":
        answer = f"a frame number from 1 to {len(episode.frames)}"
        answer += _between(episode, turn, wording)
        if wording > 1:
            answer += f", or {NOTHING} if the target is not there"
        return answer
    if turn.step == "reselect":
        numbers = [str(episode.number(frame)) for frame in episode.untried(turn.rejected)]
        return f"one of {', '.join(numbers)}{_between(episode, turn, wording)}"
    if turn.step == "ground":
        return BOXES
    return "A or B"


def _between(episode: Episode, turn: Turn, wording: int) -> str:
    """The offer of a frame that was not shown, if the video has any."""
    offered = on_offer(episode.frames, turn.rejected)
    unseen = [name for frame, name in offered.items() if frame not in episode.frames]
    if wording < 4 or not unseen:
        return ""
    return f", or two neighbours, as in {unseen[0]}, for the frame halfway between them"


def with_options(query: str, options: Sequence[str]) -> str:
    """The question, then each option on a line of its own after its letter."""
    lines = [f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False)]
    return "\n".join([query, *lines])


def hint(segments: Sequence[Segment], spans: bool = True, captions: bool = True) -> str:
    """The segments in words, such as "from 1 to 3 a dog runs and from 4 to 5 it sits"."""
    phrases = []
    for segment in segments:
        words = []
        if spans:
            words.append(f"from {segment.start:g} to {segment.end:g}")
        if captions and segment.caption:
            words.append(segment.caption)
        if words:
            phrases.append(" ".join(words))
    return " and ".join(phrases)


def timed_frames(episode: Episode) -> Prompt:
    """The sampled frames, each after its time."""
    parts: Prompt = []
    for frame in episode.frames:
        parts += [f"At {episode.video.time(frame):.1f} s:", frame]
    return parts


def retry(prompt: Prompt, fault: str, attempt: int) -> Prompt:
    """The prompt again with what was wrong; unchanged, it would get the same greedy reply."""
    return [*prompt, f"\nReply {attempt} could not be used: {fault}. Keep to the form above."]
