"""Which frames of a file suffer from a damaged one, and how to say so."""

from collections.abc import Collection, Iterable, Mapping


def spread(
    broken: Collection[int], packets: Mapping[int, bool], places: Mapping[int, int]
) -> set[int]:
    """The places of the `broken` frames, and of those that may be predicted from one.

    A frame is predicted from frames that were decoded before it, back to the last keyframe.

    Args:
        broken: The time stamps of the frames that were lost, or that the decoder had to patch.
        packets: Each time stamp in the order of decoding, and whether it is a keyframe's.
        places: Each time stamp's place in the order of showing.
    """
    damaged = set()
    spreading = False
    sound_from = 0
    for stamp, is_keyframe in packets.items():
        if stamp not in places:
            continue
        if stamp in broken:
            spreading = True
        elif is_keyframe and spreading:
            spreading = False
            # A frame that is decoded after a keyframe but shown before it still looks back past it.
            sound_from = places[stamp]
        if spreading or places[stamp] < sound_from:
            damaged.add(places[stamp])
    return damaged


def as_stretches(frames: Iterable[int]) -> str:
    """Frame numbers in short.

    >>> as_stretches([3, 4, 5, 9])
    '3-5, 9'
    """
    listed = set(frames)
    firsts = sorted(frame for frame in listed if frame - 1 not in listed)
    lasts = sorted(frame for frame in listed if frame + 1 not in listed)
    stretches = zip(firsts, lasts, strict=True)
    return ", ".join(
        str(first) if first == last else f"{first}-{last}" for first, last in stretches
    )
