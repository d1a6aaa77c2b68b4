"""Which of a video's frames each frame of a clip is. It stops where that cannot be known."""

import bisect
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rcot.data.tools.shapes import Clip, Clock, Frame, Numbering, size_text
from rcot.video import Video
from rcot.video.folder import frames_named, last_number

SEEK = 0.002  # seconds: Label Studio's player seeks this far past the start of a frame
HOW_TO_NUMBER = "say which is meant in the table's `numbering` column"


def place_frames(clip: Clip, video: Video, numbering: Numbering | None) -> dict[str, Frame]:
    """The clip's frames by the video's names for them, or a `ValueError`."""
    size = video.height, video.width
    for frame in clip.frames:
        if frame.fault:
            raise ValueError(frame.fault)
        if frame.size not in (None, size):
            raise ValueError(f"it labels frames of {size_text(frame.size)}, not {size_text(size)}")

    if any(isinstance(frame.key, str) for frame in clip.frames):
        placed = _by_image_name(clip, video, numbering)
    elif clip.clock:
        placed = _by_clock(clip, clip.clock, video, numbering)
    else:
        placed = _by_number(clip, video, numbering)

    frames: dict[str, Frame] = {}
    for name, frame in placed:
        if frames.setdefault(name, frame) is not frame:
            raise ValueError(f"frame {name} is there twice")
    if clip.is_sparse:
        return {name: frames.get(name, Frame(name)) for name in video.names}
    return frames


def _by_image_name(
    clip: Clip, video: Video, numbering: Numbering | None
) -> list[tuple[str, Frame]]:
    keys = [str(frame.key) for frame in clip.frames]
    is_cvats_video = all(re.fullmatch(r"frame_\d{6}", key) for key in keys)
    if is_cvats_video and (numbering or not set(keys) <= set(video.names)):
        frames = [replace(f, key=int(str(f.key).removeprefix("frame_"))) for f in clip.frames]
        return _by_number(Clip((), frames, ("natural", "name")), video, numbering)

    strangers = sorted(set(keys) - set(video.names))
    prefixes = sorted({re.sub(r"[\d.]+$", "", key) for key in keys})
    if strangers and len(prefixes) > 1:
        raise ValueError(
            f"the video has no frame {strangers[0]}, and the images may be of several videos, as "
            f"some start with {prefixes[0]!r} and some with {prefixes[1]!r}"
        )
    places = frames_named(keys, video.names)
    for key in keys:
        if key not in places:
            raise ValueError(f"the video has no frame {key}, of {len(video)}")
    return [(video.names[places[key]], f) for key, f in zip(keys, clip.frames, strict=True)]


def _by_clock(
    clip: Clip, clock: Clock, video: Video, numbering: Numbering | None
) -> list[tuple[str, Frame]]:
    """Each of the tool's frames is the one that a player shows at its time.

    The tool counts on to the end of the sound, which may come after the last frame. A folder has
    no times, so there the counts must agree, but for rounding.
    """
    length = len(clip.frames)
    rate = clock.rate
    if rate is None and abs(clock.seconds * video.fps - length) <= 1:
        rate = video.fps
    if numbering or rate is None or not video.path.is_file():
        if not numbering and abs(length - len(video)) > 1:
            raise ValueError(_miscount(length, video))
        return _by_number(replace(clip, frames=clip.frames[: len(video)]), video, numbering)

    times = [video.time(frame) for frame in range(len(video))]
    if (length + 1) / rate < times[-1]:
        raise ValueError(f"it labels {length / rate:.1f} seconds, of a video of {times[-1]:.1f}")
    placed: dict[str, Frame] = {}
    for place, frame in enumerate(clip.frames):
        time = place / rate + SEEK
        if time < times[-1] + 1 / video.fps:
            placed.setdefault(video.names[bisect.bisect_right(times, time) - 1], frame)
    return list(placed.items())


def _by_number(clip: Clip, video: Video, numbering: Numbering | None) -> list[tuple[str, Frame]]:
    """Each numbering that the tool may have used is tried, and those that fit must agree."""
    if not numbering and clip.length not in (None, len(video)):
        raise ValueError(_miscount(clip.length, video))
    numbers = [int(frame.key) for frame in clip.frames]
    numberings = [numbering] if numbering else _possible(clip, video)
    fitting = {}
    for each in numberings:
        names = _names_by_number(video, each, clip.first)
        if all(number in names for number in numbers):
            fitting[each] = [names[number] for number in numbers]
    if not fitting:
        raise ValueError(_misfit(numbers, clip.first, video, numberings[0]))

    (chosen, chosen_names), *rivals = fitting.items()
    for rival, rival_names in rivals:
        for number, name, rival_name in zip(numbers, chosen_names, rival_names, strict=True):
            if name != rival_name:
                raise ValueError(
                    f"its frame {number} is {name} if its numbering is `{chosen}`, and "
                    f"{rival_name} if that is `{rival}`; {HOW_TO_NUMBER}"
                )
    if not numbering and "name" in numberings and "name" not in fitting and not clip.is_sparse:
        _refuse_a_selection(numbers, clip.first, video)
    return list(zip(chosen_names, clip.frames, strict=True))


def _possible(clip: Clip, video: Video) -> Sequence[Numbering]:
    if video.path.is_file():
        return ["natural"]
    # CVAT's MOT export takes a name for a frame's number only if it is nothing but a number.
    if clip.first == 1 and not all(name.isdecimal() for name in video.names):
        return [each for each in clip.numberings if each != "name"]
    return clip.numberings


def _names_by_number(video: Video, numbering: Numbering, first: int) -> dict[int, str]:
    if numbering == "natural":
        return dict(enumerate(video.names, first))
    if numbering == "lexicographical":  # CVAT sorts the names with their suffixes
        return dict(enumerate(sorted(video.names, key=lambda name: f"{name}."), first))
    numbers = {name: last_number(name) for name in video.names}
    counts = Counter(numbers.values())
    return {
        int(number): name
        for name, number in numbers.items()
        if number is not None and number % 1 == 0 and counts[number] == 1
    }


def _refuse_a_selection(numbers: Sequence[int], first: int, video: Video) -> None:
    """A folder of frames 0, 5, 10 and so on may hold every fifth frame of what the tool had."""
    in_names = sorted(_names_by_number(video, "name", first))
    has_gaps = bool(in_names) and in_names[-1] - in_names[0] >= len(in_names)
    if has_gaps and max(numbers) - first + 1 < len(video):
        raise ValueError(
            f"the numbers in the frames' names have gaps, and it does not label all {len(video)} "
            f"frames, so its numbers may not count them; {HOW_TO_NUMBER}"
        )


def _miscount(length: int | None, video: Video) -> str:
    return (
        f"it counts {length} frames of {video.path.stem}, which has {len(video)}; if both count "
        "the same frames from the same start, put `natural` in the table's `numbering` column"
    )


def _misfit(numbers: Sequence[int], first: int, video: Video, numbering: Numbering) -> str:
    names = _names_by_number(video, numbering, first)
    number = next(number for number in numbers if number not in names)
    if numbering == "name":
        return f"the video has no frame with the number {number} in its name"
    if number < first:
        cause = f"it has a frame {number}, but MOT counts frames from {first}"
    else:
        cause = f"the video has no frame {number - first}, as its {len(video)} count from 0"
    return (
        f"{cause}; for the numbers in frames' names, put `name` in the table's `numbering` column"
    )
