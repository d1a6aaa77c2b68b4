"""What labelling tools mean by their exports.

The files here follow these sources:

- cvat-ai/cvat, cvat/apps/dataset_manager: formats/cvat.py (`dump_as_cvat_interpolation`), and
  bindings.py (`abs_frame_id`, `_init_task_frame_offsets`, `mangle_image_name`, `_export_track`).
- Datumaro: `MotSeqGtExporter`, `CompiledMask.from_instance_masks`, and COCO's `_InstancesExporter`.
- HumanSignal/label-studio, web/libs/editor/src: regions/VideoRegion.js (`serialize`,
  `isInLifespan`), regions/VideoRectangleRegion.js (`getShape`) and utils/props.ts; and the
  player's `goToFrame` in the editor that label-studio 1.23.2 ships.
"""

import tracemalloc

import av
import cv2
import numpy as np
import pytest
from exports import HEIGHT, WIDTH, add_frames, filled, j_of, lefts, row, write

import rcot
from rcot.data.shapes.as_cvat import write_example_dataset
from rcot.data.tools.shapes import Shape

UNPADDED = [str(number) for number in range(1, 13)]


def refusal(root, objects, video="lab", **cells):
    with pytest.raises(rcot.InputError) as caught:
        lefts(row(root, objects, video, **cells))
    return str(caught.value)


def task(size, mode="interpolation", start=0, step=1, tag="task", **more):
    fields = {"size": size, "mode": mode, "start_frame": start, "frame_filter": f"step={step}"}
    fields |= {"stop_frame": start + step * (size - 1), **more}
    return f"<{tag}>" + "".join(f"<{key}>{v}</{key}>" for key, v in fields.items()) + f"</{tag}>"


def project(*tasks):
    return f"<project><tasks>{''.join(tasks)}</tasks></project>"


def cvat(meta, *elements):
    return (
        f"<annotations><version>1.1</version><meta>{meta}</meta>{''.join(elements)}</annotations>"
    )


def track(id_, *shapes, label="cup", more=""):
    return f'<track id="{id_}" label="{label}" {more}>{"".join(shapes)}</track>'


def image(name, *shapes, more=""):
    sides = f'width="{WIDTH}" height="{HEIGHT}"'
    return f'<image name="{name}" {sides} {more}>{"".join(shapes)}</image>'


def on(frame, outside=0):
    return f'frame="{frame}" keyframe="1" outside="{outside}" occluded="0"'


def box(left, more):
    return f'<box xtl="{left}" ytl="10" xbr="{left + 8}" ybr="30" {more}/>'


def square(label, left, top, right, bottom, more=""):
    points = f"{left},{top};{right},{top};{right},{bottom};{left},{bottom}"
    return f'<polygon label="{label}" points="{points}" {more}/>'


def test_cvat_does_not_say_how_it_sorted_images(tmp_path):
    add_frames(tmp_path, UNPADDED)
    boxes = [box(int(name), on(frame)) for frame, name in enumerate(sorted(UNPADDED))]
    write(tmp_path / "masks/lab.xml", cvat(task(12, "annotation"), track(0, *boxes)))
    assert "`lexicographical`; say which" in refusal(tmp_path, "0")
    in_text_order = row(tmp_path, "0", numbering="Lexicographical")
    assert lefts(in_text_order) == {name: int(name) for name in UNPADDED}
    assert lefts(row(tmp_path, "0", numbering="natural"))["2"] == 10
    assert "line 2: numbering" in refusal(tmp_path, "0", numbering="by date")


def test_a_task_of_some_of_the_images_is_refused(tmp_path):
    add_frames(tmp_path, 6)
    write(tmp_path / "masks/lab.xml", cvat(task(3, "annotation"), track(0, box(5, on(2)))))
    assert "counts 3 frames of lab, which has 6" in refusal(tmp_path, "0")


@pytest.mark.parametrize("for_images", [False, True])
@pytest.mark.parametrize(
    ("names", "start", "step", "expected"),
    [
        (["1", "2", "3"], 0, 1, ["1", "2", "3"]),  # as FFmpeg numbers a video's frames
        (["0", "5", "10"], 0, 5, ["0", "5", "10"]),
        (["20", "21", "22"], 20, 1, ["20", "21", "22"]),
        (["0", "1", "2", "3", "4", "5"], 1, 2, ["1", "3", "5"]),
        (["1", "2", "3", "4", "5"], 1, 1, "is 2 if its numbering is `natural`, and 1 if"),
        (["0", "5", "10", "15"], 0, 1, "have gaps"),
    ],
)
def test_a_video_task_against_its_frames(tmp_path, for_images, names, start, step, expected):
    add_frames(tmp_path, names)
    frames = range(start, start + 3 * step, step)
    if for_images:
        shapes = [image(f"frame_{n:06}", box(n, 'label="cup"')) for n in frames]
    else:
        shapes = [track(0, *(box(n, on(n)) for n in frames))]
    write(tmp_path / "masks/lab.xml", cvat(task(3, start=start, step=step, tag="job"), *shapes))
    if isinstance(expected, str):
        assert expected in refusal(tmp_path, "cup")
    else:
        assert lefts(row(tmp_path, "cup")) == dict(zip(expected, frames, strict=True))


@pytest.mark.parametrize("for_images", [False, True])
def test_a_project_numbers_its_tasks_frames_one_after_another(tmp_path, for_images):
    add_frames(tmp_path, 2)
    add_frames(tmp_path, 3, "yard")
    meta = project(task(3, id=7, source="yard.mp4"), task(2, id=8, source="lab.mp4"))
    frames = {7: (0, 1, 2), 8: (3, 4)}
    shapes = []
    for id_, numbers in frames.items():
        of_task = f'task_id="{id_}"'
        if for_images:
            shapes += [image(f"frame_{n:06}", box(n, 'label="cup"'), more=of_task) for n in numbers]
        else:
            shapes.append(track(id_, *(box(n, on(n)) for n in numbers), more=of_task))
    write(tmp_path / "masks.xml", cvat(meta, *shapes))
    assert lefts(row(tmp_path, "cup")) == {"00000": 3, "00001": 4}
    assert list(lefts(row(tmp_path, "cup", "yard")).values()) == [0, 1, 2]


def test_a_project_renames_images_that_an_earlier_task_has_too(tmp_path):
    add_frames(tmp_path, 2)
    meta = project(
        task(2, "annotation", id=7, name="yard"), task(2, "annotation", id=8, name="lab")
    )
    named = [("00000", 7), ("00001", 7), ("00000_1", 8), ("00001_1", 8)]
    images = [
        image(f"{name}.png", box(left, 'label="cup"'), more=f'task_id="{id_}"')
        for left, (name, id_) in enumerate(named)
    ]
    write(tmp_path / "masks.xml", cvat(meta, *images))
    assert lefts(row(tmp_path, "cup")) == {"00000": 2, "00001": 3}


def test_a_deleted_frame_is_not_labelled_and_an_outside_one_is_empty(tmp_path):
    add_frames(tmp_path, 7)
    first = track(0, box(1, on(0)), box(2, on(2)), box(2, on(3, outside=1)), box(3, on(5)))
    second = track(1, box(9, on(4)), box(9, on(5, outside=1)), label="pot")
    write(tmp_path / "masks/lab.xml", cvat(task(7), first, second))
    expected = {"00000": 1, "00002": 2, "00003": None, "00004": None, "00005": 3}
    assert lefts(row(tmp_path, "0")) == expected
    assert row(tmp_path, "pot").labelled() == [0, 2, 3, 4, 5]


def test_a_painted_masks_id_is_no_track(tmp_path):
    def painted(id_, frame, left, group):
        place = f'rle="0, 4" left="{left}" top="0" width="2" height="2"'
        shapes = f"<mask {on(frame)} {place}/>", f"<mask {on(frame + 1, outside=1)} {place}/>"
        return track(id_, *shapes[: 1 if frame else 2], more=f'group_id="{group}"')

    add_frames(tmp_path, 3)
    masks = [painted(n, n, 50 + n, 1) for n in range(3)] + [painted(3, 1, 5, 2)]
    write(tmp_path / "masks/lab.xml", cvat(task(3), *masks))
    for objects in ("0", "Cup#0", "0 1"):
        assert "is one shape on one frame" in refusal(tmp_path, objects)
    for objects in ("0 1 2", "group#1"):
        assert list(lefts(row(tmp_path, objects)).values()) == [50, 51, 52]
    assert list(lefts(row(tmp_path, "cup")).values()) == [50, 5, 52]


def test_higher_layers_cover_lower_ones(tmp_path):
    add_frames(tmp_path, 1)
    shapes = [
        square("background", 15, 15, 25, 25, 'z_order="2"'),
        square("background", 0, 0, 128, 96, 'z_order="-1"'),
        square("hoop", 10, 10, 60, 40, 'z_order="0"'),
        square("hand", 50, 10, 70, 20, 'z_order="1"'),
        square("net", 30, 30, 40, 50, 'z_order="0"'),
        square("background", 10, 35, 15, 40, 'z_order="0"'),
        '<polyline label="wire" points="0,0;90,90" z_order="5"/>',
        box(40, 'label="sign" z_order="5"'),
    ]
    write(tmp_path / "masks/lab.xml", cvat("", image("00000.png", *shapes)))
    hoop = filled(10, 10, 60, 40) & ~filled(15, 15, 25, 25) & ~filled(10, 35, 15, 40)
    assert np.array_equal(row(tmp_path, "hoop").mask(0), hoop & ~filled(50, 10, 70, 20))
    write(tmp_path / "masks/lab.xml", cvat("", image("00000.png", *shapes[:6])))
    everything = hoop | filled(50, 10, 70, 20) | filled(30, 30, 40, 50)
    assert np.array_equal(row(tmp_path, "all").mask(0) > 0, everything)


def test_a_group_is_one_object(tmp_path):
    add_frames(tmp_path, 1)
    grouped = 'group_id="4"'
    parts = [square("cup", 0, 0, 5, 5, grouped), square("cup", 20, 0, 25, 5, grouped)]
    shapes = [*parts, box(0, f'label="cup" {grouped}'), square("cup", 50, 0, 55, 5)]
    write(tmp_path / "masks/lab.xml", cvat("", image("00000.png", *shapes)))
    boxes = [target.box for target in row(tmp_path, "cup").targets(0)]
    assert boxes == [rcot.Box(0, 0, 25, 5), rcot.Box(50, 0, 55, 5)]


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        (track(0, box(1, on(0))) + track(0, box(1, on(1))), "two tracks have the id 0"),
        (track(0, box(1, on(0)), box(2, on(0))), "two shapes on frame 0"),
        (track(0, box(1, on(9))), "on frame 9, which its task lacks"),
        (track(0, box(1, on(0) + ' shear="3"')), "'shear', which rcot does not know"),
        (track(0, square("cup", 0, 0, 5, 5, on(0) + ' rotation="9"')), "'rotation', which"),
        (track(0, box(1, on(0, outside="true"))), "must be 0 or 1"),
        (track(0, box(1, on(0))) + image("00001.png"), "both images and tracks"),
        ("<interval/>", "does not know its <interval>"),
    ],
)
def test_what_is_not_understood_of_cvats_xml_is_refused(tmp_path, elements, cause):
    add_frames(tmp_path, 2)
    write(tmp_path / "masks/lab.xml", cvat(task(2), elements))
    assert cause in refusal(tmp_path, "cup")


def cvats_mot(root, numbers):
    """Each box is as far from the left as its frame's number."""
    lines = [f"{number},1,{number}.0,10.0,8.0,20.0,1,1,1.0\n" for number in numbers]
    write(root / "masks/lab/gt/gt.txt", "".join(lines))


def test_cvats_mot_numbers_frames_by_their_names(tmp_path):
    add_frames(tmp_path, 3)
    cvats_mot(tmp_path, [0, 1])
    assert list(lefts(row(tmp_path, "1")).values()) == [0, 1, None]
    cvats_mot(tmp_path, [1, 3])  # of a video, or of images in a folder
    assert list(lefts(row(tmp_path, "1")).values()) == [1, None, 3]
    cvats_mot(tmp_path, [1, 2])
    assert "is 00000 if its numbering is `natural`, and 00001 if" in refusal(tmp_path, "1")
    assert list(lefts(row(tmp_path, "1", numbering="name")).values()) == [None, 1, 2]
    for frame in range(3):
        write(tmp_path / f"masks/lab/img1/{frame:05}.png", "")
    assert list(lefts(row(tmp_path, "1")).values()) == [None, 1, 2]


def test_cvats_mot_counts_only_the_frames_that_it_exported(tmp_path):
    add_frames(tmp_path, 7)
    cvats_mot(tmp_path, [2, 3])
    for frame in (0, 3, 6):
        write(tmp_path / f"masks/lab/img1/frame_{frame:06}.PNG", "")
    assert lefts(row(tmp_path, "1")) == {"00000": None, "00003": 2, "00006": 3}


def test_motchallenge_counts_pixels_from_one(tmp_path):
    add_frames(tmp_path, 2)
    write(tmp_path / "masks/lab.txt", "2,1,1,1,8,20,0.9,-1,-1,-1")
    assert np.array_equal(row(tmp_path, "1").mask(1), filled(0, 0, 8, 20))
    assert np.array_equal(row(tmp_path, "1", pixels_from="0").mask(1), filled(1, 1, 9, 21))


@pytest.mark.parametrize(
    ("lines", "about", "cause"),
    [
        ("1,1,5,5,9,9\n1,1,50,5,9,9", "", "second box of track 1"),
        ("1,1,5,5,9,9,1,1,1\n2,1,5,5,9,9,1,3,1", "", "write class 1#1 or class 3#1"),
        ("frame,id,x1,y1,x2,y2\n1,1,5,5,9,9", "", "must start with frame, id, left"),
        ("frame,id,x,y,w,h,class\n1,1,5,5,9,9,0", "", "but one is 'class'"),
        ("1,1.5,5,5,9,9", "", "not a whole number"),
        ("1,1,5,5,9,9", "seqLength=5", "counts 5 frames of lab, which has 2"),
        ("1,1,5,5,9,9", "imWidth=64\nimHeight=48", "frames of 64x48, not 128x96"),
    ],
)
def test_a_mot_file_that_does_not_fit_is_refused(tmp_path, lines, about, cause):
    add_frames(tmp_path, 2)
    write(tmp_path / "masks/lab/gt/gt.txt", lines)
    write(tmp_path / "masks/lab/seqinfo.ini", f"[Sequence]\n{about}")
    assert cause in refusal(tmp_path, "1")


def coco(paths, *annotations, labels=("cup",)):
    """By default each image has a box of track 1, as far from the left as its place in the list."""
    boxes = [{"image_id": n, "bbox": [n, 0, 5, 5]} for n in range(len(paths))]
    usual = {"image_id": 0, "category_id": 0, "track_id": 1}
    return {
        "images": [{"id": id_, "file_name": path} for id_, path in enumerate(paths)],
        "categories": [{"id": id_, "name": label} for id_, label in enumerate(labels)],
        "annotations": [usual | annotation for annotation in annotations or boxes],
    }


@pytest.mark.parametrize(
    ("paths", "video", "expected"),
    [
        (["day1/cam/0.png", "day2/cam/0.png"], "day2/cam", 1),
        (["D:\\day1\\cam\\0.png", "D:\\day2\\cam\\0.png"], "day2/cam", 1),
        (["day1/cam_0.png", "day2/cam_0.png"], "day2/cam", 1),
        (["day1/cam/0.png"], "day2/cam", "has no video day2/cam"),
        (["day1/cam/0.png"], "cam", "has no video cam"),
        (["cam/0.png"], "day2/cam", "has no video day2/cam"),
        (["gate/0.png"], "north/gate", "could be north/gate or south/gate"),
        (["a/lab/0.png", "b/lab/0.png"], "lab", "could be a/lab or b/lab"),
        (["LAB/0.png", "lab/0.png"], "lab", 1),
        (["20240101-lab_0.png", "20240102-lab_0.png"], "20240102-lab", 1),
        (["images/0a1b2c3d-yard_0.png", "images/12345678-lab_0.png"], "lab", 1),
    ],
)
def test_videos_with_one_name_are_told_apart(tmp_path, paths, video, expected):
    for name in ("cam", "day1/cam", "day2/cam", "north/gate", "south/gate", "lab", "20240102-lab"):
        add_frames(tmp_path, 1, name)
    write(tmp_path / "masks.json", coco(paths))
    if isinstance(expected, str):
        assert expected in refusal(tmp_path, "1", video)
    else:
        assert lefts(row(tmp_path, "1", video)) == {"00000": expected}


def test_a_row_may_say_what_the_export_calls_its_video(tmp_path):
    add_frames(tmp_path, 1)
    add_frames(tmp_path, 1, "yard")
    write(tmp_path / "masks/lab.json", coco(["yard/0.png"]))
    assert "`exported_as`" in refusal(tmp_path, "1")
    assert lefts(row(tmp_path, "1", exported_as="yard")) == {"00000": 0}
    write(tmp_path / "masks/lab.json", coco(["take 3/0.png"]))
    assert lefts(row(tmp_path, "1")) == {"00000": 0}


def test_cocos_video_ids_tell_videos_apart(tmp_path):
    add_frames(tmp_path, 1)
    fields = coco(["0.png", "0.png"])
    fields["videos"] = [{"id": 0, "name": "yard"}, {"id": 1, "name": "lab"}]
    for entry in fields["images"]:
        entry["video_id"] = entry["id"]
    write(tmp_path / "masks.json", fields)
    assert lefts(row(tmp_path, "1")) == {"00000": 1}


def test_objects_with_one_id_or_label_are_told_apart(tmp_path):
    add_frames(tmp_path, 1)
    boxes = [{"category_id": n, "bbox": [20 * n, 0, 5, 5]} for n in range(3)]
    write(tmp_path / "masks/lab.json", coco(["0.png"], *boxes, labels=["Cup", "cup", "pot"]))
    assert "write Cup#1 or cup#1 or pot#1" in refusal(tmp_path, "1")
    assert "could be Cup or cup" in refusal(tmp_path, "CUP")
    for objects, left in (("Cup", 0), ("cup", 20), ("POT#1", 40)):
        assert lefts(row(tmp_path, objects)) == {"00000": left}
    assert len(row(tmp_path, "all").targets(0)) == 3


@pytest.mark.parametrize(
    ("key", "entry", "cause"),
    [
        ("images", {"id": 0, "file_name": "1.png"}, "two images have the id 0"),
        ("images", {"id": 1, "file_name": "00000.png"}, "frame 00000 is there twice"),
        ("images", {"id": 1, "file_name": "other_1.png"}, "may be of several videos"),
        ("categories", {"id": 0, "name": "pot"}, "two categories have the id 0"),
        ("annotations", {"image_id": 0, "bbox": [1, 1, 5, 5, 30]}, "is not left, top"),
        ("annotations", {"image_id": 0, "bbox": [1, 1, 5, 5], "bbox_mode": 0}, "is not left, top"),
        ("annotations", {"image_id": 0, "bbox": [1, 1, 5, 5], "angle": 30}, "'angle', which"),
    ],
)
def test_what_is_not_understood_of_coco_is_refused(tmp_path, key, entry, cause):
    add_frames(tmp_path, 2)
    fields = coco(["0.png"])
    fields[key].append(entry)
    write(tmp_path / "masks/lab.json", fields)
    assert cause in refusal(tmp_path, "all")


@pytest.mark.parametrize("flag", [{"iscrowd": 1}, {"ignore": 1}, {"attributes": {"ignored": True}}])
def test_a_region_to_ignore_is_neither_a_target_nor_a_mistake(tmp_path, flag):
    add_frames(tmp_path, 1)
    crowd = {"bbox": [50, 0, 40, 40], "track_id": 2} | flag
    write(tmp_path / "masks/lab.json", coco(["0.png"], {"bbox": [0, 0, 9, 9]}, crowd))
    assert np.array_equal(row(tmp_path, "cup").mask(0), filled(0, 0, 9, 9))
    assert j_of(tmp_path, [filled(0, 0, 9, 9) | filled(60, 5, 70, 30)]) == 1


def bar(degrees):
    """A bar of 60 x 12 pixels, turned clockwise about (64, 48)."""
    corners = cv2.boxPoints(((63.5, 47.5), (60, 12), degrees))
    inside = [
        [cv2.pointPolygonTest(corners, (x, y), False) > 0 for x in range(WIDTH)]
        for y in range(HEIGHT)
    ]
    return np.array(inside)


def test_a_turned_box_is_compared_at_its_angle(tmp_path):
    add_frames(tmp_path, 1)
    turned = {"bbox": [34, 42, 60, 12], "attributes": {"rotation": 30.0, "occluded": False}}
    write(tmp_path / "masks/lab.json", coco(["0.png"], turned))
    assert np.array_equal(row(tmp_path, "1").mask(0), bar(30))
    assert j_of(tmp_path, [bar(30)]) == 1
    assert j_of(tmp_path, [bar(30) & ~filled(60, 0, 70, 96)]) > 0.98
    assert j_of(tmp_path, [bar(-30)]) < 0.3


def test_boxes_that_touch_are_compared_one_by_one(tmp_path):
    add_frames(tmp_path, 1)
    boxes = [{"bbox": [0, 0, 20, 20]}, {"bbox": [15, 15, 20, 20], "track_id": 2}]
    write(tmp_path / "masks/lab.json", coco(["0.png"], *boxes))
    row(tmp_path, "all")
    both = filled(0, 0, 20, 20) | filled(15, 15, 35, 35)
    assert j_of(tmp_path, [both]) == 1
    assert j_of(tmp_path, [both | filled(35, 20, 40, 21)]) == pytest.approx(775 / 875)
    assert j_of(tmp_path, [both | filled(80, 0, 90, 10)]) == pytest.approx(775 / 875)


def video_task(keyframes, frames, rate=24):
    place = {"x": 0, "y": 25, "width": 10, "height": 25, "rotation": 0, "enabled": True}
    sequence = [place | key | {"time": key["frame"] / rate} for key in keyframes]
    value = {"framesCount": frames, "duration": frames / rate, "sequence": sequence}
    result = [{"id": "a", "type": "videorectangle", "value": value}]
    return {
        "data": {"video": "/data/upload/1/0a1b2c3d-lab.mp4"},
        "annotations": [{"result": result}],
    }


@pytest.mark.parametrize(("start", "middle", "end"), [(0, 40, 80), (340, 0, 20), (170, 180, -170)])
def test_label_studio_turns_a_box_evenly_and_the_shorter_way(tmp_path, start, middle, end):
    def second_mask(*keyframes):
        keys = [{"frame": frame, "rotation": angle, "x": 50} for frame, angle in keyframes]
        write(tmp_path / "masks/lab.json", [video_task(keys, 3)])
        return row(tmp_path, "1").mask(1)

    add_frames(tmp_path, 3)
    assert np.array_equal(second_mask((1, start), (3, end)), second_mask((2, middle)))


def test_label_studios_first_and_last_frames(tmp_path):
    add_frames(tmp_path, 7)
    keys = [{"frame": 2}, {"frame": 4, "x": 50, "enabled": False}, {"frame": 6, "x": 25}]
    write(tmp_path / "masks/lab.json", [video_task(keys, 7)])
    assert list(lefts(row(tmp_path, "1")).values()) == [None, 0, 32, 64, None, 32, 32]


def add_file(root, frames, rate):
    (root / "videos").mkdir()
    with av.open(root / "videos/lab.mp4", "w") as file:
        stream = file.add_stream("libx264", rate=rate, width=WIDTH, height=HEIGHT)
        for _ in range(frames):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((HEIGHT, WIDTH, 3), "u1"))))
        file.mux(stream.encode())


@pytest.mark.parametrize(
    ("rate", "frames", "expected"),
    [
        (10, 9, {0: 0, 1: 1, 2: 2, 3: 3, 4: 4, 5: 5}),  # the sound goes on for three frames more
        (5, 3, {0: 0, 2: 1, 4: 2}),
        (20, 12, {0: 0, 1: 2, 2: 4, 3: 6, 4: 8, 5: 10}),
    ],
)
def test_label_studio_counts_frames_by_the_clock(tmp_path, rate, frames, expected):
    add_file(tmp_path, 6, rate=10)
    keys = [{"frame": 1}, {"frame": frames, "x": (frames - 1) * 100 / WIDTH}]
    write(tmp_path / "masks.json", [video_task(keys, frames, rate)])
    assert {int(name): left for name, left in lefts(row(tmp_path, "1")).items()} == expected


def test_labels_of_a_shorter_video_are_refused(tmp_path):
    add_file(tmp_path, 9, rate=10)
    write(tmp_path / "masks.json", [video_task([{"frame": 1}], 3, rate=10)])
    assert "labels 0.3 seconds, of a video of 0.8" in refusal(tmp_path, "1")


def test_a_folder_has_no_clock(tmp_path):
    add_frames(tmp_path, 2)
    write(tmp_path / "masks.json", [video_task([{"frame": 2}], 9)])
    assert "put `natural` in the table's `numbering` column" in refusal(tmp_path, "1")
    assert lefts(row(tmp_path, "1", numbering="natural")) == {"00000": None, "00001": 0}


def rectangle(x, id_="a", labels=("cup",), **more):
    value = {"x": x, "y": 0, "width": 10, "height": 10, "rectanglelabels": labels}
    return {"id": id_, "type": "rectanglelabels", "value": value, **more}


def image_task(path, *annotations):
    return {"id": 5, "data": {"note": "first take", "picture": path}, "annotations": annotations}


def test_label_studios_several_annotators(tmp_path):
    add_frames(tmp_path, 1)
    add_frames(tmp_path, 1, "yard")
    first = {"completed_by": 1, "result": [rectangle(25)]}
    second = {"completed_by": {"id": 2, "email": "b@example.org"}, "result": [rectangle(50)]}
    skipped = {"completed_by": 3, "result": [], "was_cancelled": True}
    tasks = [image_task("lab/0.png", first, second), image_task("yard/0.png", first, skipped)]
    write(tmp_path / "masks.json", tasks)
    assert "by 1, b@example.org; name one in the table's `annotator`" in refusal(tmp_path, "cup")
    for annotator, left in (("1", 32), ("2", 64), ("B@example.org", 64)):
        assert lefts(row(tmp_path, "cup", annotator=annotator)) == {"00000": left}
    assert lefts(row(tmp_path, "cup", "yard")) == {"00000": 32}
    assert "no frame that was labelled by 3" in refusal(tmp_path, "cup", annotator="3")


def test_label_studios_lists_of_images_and_of_labels(tmp_path):
    add_frames(tmp_path, 3)
    results = [rectangle(25, item_index=2, labels=["red", "cup"]), rectangle(50, "b", item_index=0)]
    paths = [f"/data/local-files/?d=lab%5C{frame}.png" for frame in range(3)]
    write(tmp_path / "masks.json", [image_task(paths, {"result": results})])
    assert list(lefts(row(tmp_path, "cup")).values()) == [64, None, 32]


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (rectangle(50), "two shapes of task 5 have the id a"),
        ({"type": "bitmask", "value": {"imageDataURL": ""}}, "some are masks"),
        ({"type": "rectangle", "value": rectangle(5)["value"] | {"skew": 3}}, "'skew', which"),
        (rectangle(5, "b", item_index=1), "on an image that it lacks"),
    ],
)
def test_what_is_not_understood_of_label_studio_is_refused(tmp_path, result, cause):
    add_frames(tmp_path, 1)
    write(tmp_path / "masks/lab.json", [image_task("0.png", {"result": [rectangle(0), result]})])
    assert cause in refusal(tmp_path, "all")


def test_scoring_looks_at_each_shape_a_fixed_number_of_times(tmp_path, monkeypatch):
    def looks(frames):
        root = tmp_path / str(frames)
        add_frames(root, frames)
        outline = {"segmentation": [[0, 0, 9, 0, 9, 9, 0, 9]]}
        shapes = [outline | {"image_id": frame} for frame in range(frames)]
        write(root / "masks/lab.json", coco([f"{n}.png" for n in range(frames)], *shapes))
        row(root, "1")
        seen.clear()
        assert j_of(root, [filled(0, 0, 9, 9)] * frames) == 1
        return len(seen)

    def look(shape, name):
        seen.append(name)
        return object.__getattribute__(shape, name)

    seen = []
    monkeypatch.setattr(Shape, "__getattribute__", look)
    assert looks(20) <= 10 * looks(2)


def test_a_frames_boxes_are_not_all_drawn_at_once(tmp_path):
    add_frames(tmp_path, 1)
    boxes = [{"bbox": [n % 120, n // 120 * 9, 5, 5], "track_id": n} for n in range(400)]
    write(tmp_path / "masks/lab.json", coco(["0.png"], *boxes))
    expression = row(tmp_path, "all")
    expression.labelled()
    tracemalloc.start()
    expression.mask(0)
    assert len(expression.targets(0)) == 400
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * HEIGHT * WIDTH


def test_the_example_dataset_does_not_replace_a_users_table(tmp_path):
    write(tmp_path / "train.csv", "video,query\nlab,it\n")
    with pytest.raises(rcot.InputError, match=r"train\.csv"):
        write_example_dataset(tmp_path, {"train": 1})
    assert (tmp_path / "train.csv").read_text() == "video,query\nlab,it\n"
    write_example_dataset(tmp_path, {"val": 1})
    assert rcot.check("custom", tmp_path).problems == []
