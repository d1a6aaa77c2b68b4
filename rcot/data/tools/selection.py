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


def visible_masks(objects: Sequence[list[Shape]], frame: Frame, size: Size) -> Iterator[Binary]:
    """Each object's shapes, less what covers them.

    An area is covered by the areas and holes on higher layers, and by the holes that come later on
    its own. A box says nothing of which pixels show, so it is never covered, and covers only as a
    hole.
    """
    stack = sorted(frame.shapes, key=lambda shape: shape.layer)
    heights = {shape: height for height, shape in enumerate(stack)}
    areas = [heights[shape] for parts in objects for shape in parts if shape.kind == "area"]
    lowest = min(areas, default=len(stack))
    floors: dict[int, int] = {}  # the height at which each layer starts
    covered_below = np.zeros(size, np.int32)
    for height, shape in enumerate(stack):
        floor = floors.setdefault(shape.layer, height)
        reach = height if shape.is_hole else floor
        covers = shape.kind == "area" or (shape.is_hole and shape.kind == "box")
        if covers and reach > lowest:
            pixels = shape.mask(size)
            covered_below[pixels] = np.maximum(covered_below[pixels], reach)

    for parts in objects:
        mask = np.zeros(size, bool)
        for shape in parts:
            pixels = shape.mask(size)
            if shape.kind == "area":
                pixels &= covered_below <= heights[shape]
            mask |= pixels
        yield mask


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
    written = {str(id_).casefold() for id_ in ids}
    pieces = {}  # the lone shapes that were selected by their ids, by their labels
    for on_frame in targets.values():
        for shape in on_frame:
            if shape.is_lone:
                its_ids = {str(shape.track), f"{shape.labels[0]}#{shape.track}".casefold()}
                if its_ids & written:
                    pieces[shape.labels] = shape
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
