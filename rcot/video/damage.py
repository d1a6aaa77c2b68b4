"""Which frames of a file suffer from a damaged one."""

from collections.abc import Collection, Mapping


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
