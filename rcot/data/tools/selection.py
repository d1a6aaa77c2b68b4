"""Which shapes a row's `objects` select, and the mask of each object that they make up."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rcot.data.tools.rectangles import Size
from rcot.data.tools.shapes import Frame, Shape
from rcot.data.truth import Binary


def select(frames: Mapping[str, Frame], ids: Sequence[int | str] | None) -> dict[str, list[Shape]]:
    """The targets' shapes on each frame that is labelled for them. None selects every object.

    It raises `ValueError` if an id selects nothing, or may not select what was meant.
    """
    shapes = [shape for frame in frames.values() for shape in frame.shapes]
    if ids is None:
        chosen = {shape for shape in shapes if not shape.is_hole}
    else:
        chosen = {shape for id_ in ids for shape in _shapes_called(id_, shapes)}
    if all(shape.is_ignored for shape in chosen):
        raise ValueError("all the targets are marked to ignore" if chosen else "no object at all")

    targets = {}
    for name, frame in frames.items():
        on_frame = [shape for shape in frame.shapes if shape in chosen]
        if all(shape.kind != "skipped" for shape in on_frame):
            targets[name] = _without_boxes_of_areas(on_frame)
    if any(isinstance(id_, int) or "#" in id_ for id_ in ids or ()):
        _refuse_a_piece(frames, targets, ids or ())
    counted = [s for on_frame in targets.values() for s in on_frame if not s.is_ignored]
    if len({shape.kind == "box" for shape in counted}) > 1:
        raise ValueError("some of the targets' shapes are boxes, and some are masks")
    return targets


def objects_of(targets: Sequence[Shape]) -> list[list[Shape]]:
    """The shapes of one track are one object, as are those of one group that share a label."""
    objects = defaultdict(list)
    for position, shape in enumerate(targets):
        if shape.is_ignored:
            continue
        if shape.group is not None:
            objects["group", shape.group, shape.labels].append(shape)
        elif shape.track is not None:
            objects["track", shape.track, shape.labels].append(shape)
        else:
            objects["untracked", position, shape.labels].append(shape)
    return [objects[key] for key in sorted(objects)]


def visible_mask(parts: Sequence[Shape], frame: Frame, size: Size) -> Binary:
    """One object's shapes, less what covers them."""
    mask = np.zeros(size, bool)
    for shape in parts:
        pixels = shape.mask(size)
        for cover in _covers(shape, frame):
            if cover not in parts:
                pixels &= ~cover.mask(size)
        mask |= pixels
    return mask


def _covers(shape: Shape, frame: Frame) -> Iterator[Shape]:
    """The areas and holes on higher layers, and the holes that were drawn later on its own.

    A box says nothing of which pixels show, so it is not covered. It covers only as a hole.
    """
    if shape.kind != "area":
        return
    is_later = False
    for other in frame.shapes:
        is_higher = other.layer > shape.layer
        if other.is_hole and other.kind in ("area", "box"):
            if is_higher or (is_later and other.layer == shape.layer):
                yield other
        elif other.kind == "area" and is_higher:
            yield other
        is_later = is_later or other is shape


def _shapes_called(id_: int | str, shapes: Sequence[Shape]) -> list[Shape]:
    """`3` is a track, `cup` a label, `cup#3` the track with that label, and `group#3` a group."""
    if isinstance(id_, int) and any(shape.track is not None for shape in shapes):
        called = [shape for shape in shapes if shape.track == id_]
        labels = sorted({shape.labels[0] for shape in called if shape.labels})
        if len(labels) > 1:
            either = " or ".join(f"{label}#{id_}" for label in labels)
            raise ValueError(f"tracks with different labels have the id {id_}; write {either}")
    else:
        called = _shapes_named(str(id_), shapes)
    if not called:
        tracks = sorted({shape.track for shape in shapes if shape.track is not None})
        labels = sorted({label for shape in shapes for label in shape.labels if label})
        listed = ", ".join([*map(str, tracks[:20]), *labels[:20]]) or "none"
        raise ValueError(f"no object {id_}; its track ids and labels: {listed}")
    return called


def _shapes_named(wanted: str, shapes: Sequence[Shape]) -> list[Shape]:
    """The letter case matters only where it tells two labels apart."""
    by_name = defaultdict(list)
    for shape in shapes:
        for name in _names(shape):
            if name.casefold() == wanted.casefold():
                by_name[name].append(shape)
    if wanted in by_name:
        return by_name[wanted]
    if len(by_name) > 1:
        raise ValueError(f"{wanted} could be {' or '.join(sorted(by_name))}; write it as one is")
    return next(iter(by_name.values()), [])


def _names(shape: Shape) -> list[str]:
    names = [" ".join(label.split()) for label in shape.labels]
    if shape.track is not None:
        names += [f"{label}#{shape.track}" for label in names]
    if shape.group is not None:
        names.append(f"group#{shape.group}")
    return names


def _without_boxes_of_areas(shapes: Sequence[Shape]) -> list[Shape]:
    """In CVAT, a box is grouped with an outline to say that both show one object."""
    kept = [shape for shape in shapes if shape.is_ignored]
    for parts in objects_of(shapes):
        has_area = any(shape.kind == "area" for shape in parts)
        kept += [shape for shape in parts if shape.kind != "box" or not has_area]
    return kept


def _refuse_a_piece(
    frames: Mapping[str, Frame], targets: Mapping[str, list[Shape]], ids: Sequence[int | str]
) -> None:
    """The id of a shape that is in no track would make its object absent on every other frame."""
    by_id = [
        shape
        for on_frame in targets.values()
        for shape in on_frame
        if shape.is_lone and (shape.track in ids or f"{shape.labels[0]}#{shape.track}" in ids)
    ]
    pieces = {shape.labels: shape for shape in by_id}
    for name, on_frame in targets.items():
        for shape in frames[name].shapes:
            piece = pieces.get(shape.labels)
            if piece and shape.is_lone and all(s.labels != shape.labels for s in on_frame):
                group = f"`group#{piece.group}`" if piece.group else "a group of them, as `group#1`"
                raise ValueError(
                    f"track {piece.track} is one shape on one frame, as CVAT exports a painted "
                    f"mask, and frame {name} has another with its label. As `objects`, give the "
                    f"label `{shape.labels[0]}`, the ids of all the object's shapes, or {group}"
                )
