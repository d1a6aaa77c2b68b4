"""Several queries, parts of a video, corrections, and the ways out."""

import json

import numpy as np
import pytest
from clips import number_on, numbered, save_frames
from pycocotools.coco import COCO
from scripted import ACCEPT, BOX, NOTHING, SCAN, scripted

import rcot
from rcot.cli import main
from rcot.data.custom import read_custom
from rcot.data.shapes.scene import Scene, SceneVideo, Thing
from rcot.metrics import j_and_f

TWO = '<answer>[{"bbox_2d": [0, 0, 400, 400]}, {"bbox_2d": [500, 500, 900, 900]}]</answer>'


@pytest.fixture(scope="module")
def run(tiny_sam2):
    def segment(video, query, *groundings):
        replies = [reply for last in groundings for reply in (SCAN, ACCEPT, last)]
        return rcot.segment(
            video, query, policy=scripted(*replies), tracker=tiny_sam2, quality="draft"
        )

    return segment


@pytest.fixture(scope="module")
def part(run, video):
    return run(video[8:14], "=the two, | of them", TWO)


def test_a_part_is_remembered(part, tmp_path):
    part.save(tmp_path)
    assert sorted(path.stem for path in (tmp_path / "masks").iterdir())[0] == "00008"
    loaded = rcot.Result.load(tmp_path)
    assert loaded.trace == part.trace and list(map(number_on, loaded.video)) == [*range(8, 14)]
    assert np.array_equal(list(loaded.masks), list(part.masks))
    page = tmp_path / "again.html"
    assert main(["view", str(tmp_path), "--out", str(page)]) == 0
    assert "Its frame 0 is 00008" in page.read_text() and "has moved" not in page.read_text()


def test_a_moved_video_or_missing_masks_are_named(run, tmp_path):
    folder = save_frames(tmp_path / "frames", map(numbered, range(3)))
    run(folder, "it", BOX).save(tmp_path / "run")
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(rcot.InputError, match="frames has moved"):
        rcot.Result.load(tmp_path / "run")
    assert rcot.Result.load(tmp_path / "run", video=moved).trace.video.path == str(moved)
    (tmp_path / "run/masks/00001.png").unlink()
    with pytest.raises(rcot.InputError, match="2 masks for 3 frames"):
        rcot.Result.load(tmp_path / "run", video=moved)


def test_several_queries_have_one_overlay_and_page(run, video, tmp_path, monkeypatch):
    clip, encoded = video[:4], []
    alone = run(clip, "the bar", BOX)
    model = rcot.tracking.load_tracker(alone.trace.settings["tracker"], "draft").network.model
    hook = model.vision_encoder.register_forward_hook(lambda *_: encoded.append(1))
    results = run(clip, ["the bar", "a giraffe", "both"], BOX, NOTHING, TWO)
    hook.remove()
    assert len(encoded) == 4 and np.array_equal(list(results[0].masks), list(alone.masks))
    alone.save(tmp_path)
    results.save(tmp_path)
    assert sorted(path.name for path in (tmp_path / "masks").iterdir()) == ["1", "2", "3"]
    assert (tmp_path / "trace.html").read_text().count('class="viewer"') == 3
    loaded = rcot.Result.load(tmp_path)
    assert [each.trace.outcome for each in loaded] == ["found", "absent", "found"]
    assert np.array_equal(list(loaded[2].masks), list(results[2].masks))
    with pytest.raises(rcot.InputError, match="several queries"):
        rcot.Trace.load(tmp_path / "trace.json")


def test_the_command_takes_several_queries_and_a_part(video, server, tiny_sam2, tmp_path, capsys):
    server.replies = [SCAN, ACCEPT, BOX, SCAN, ACCEPT, NOTHING]
    more = ["--out", str(tmp_path), "--policy", server.url, "--tracker", tiny_sam2]
    command = ["segment", str(video.path), "the bar", "a dog", "--start", "0.1", "--end", "6f"]
    assert main([*command, *more]) == 0 and "2. a dog: absent" in capsys.readouterr().out
    assert rcot.Result.load(tmp_path)[1].video.names == ["00003", "00004", "00005"]
    assert main(["segment", str(video.path), "the", "bar", *more]) == 2


@pytest.mark.parametrize("form", ["coco", "youtube-vis", "mot"])
def test_an_export_reads_back_equal(part, video, tmp_path, form):
    path = tmp_path / ("out.txt" if form == "mot" else "out.json")
    rcot.export(part, path, form)
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/bars.mp4").symlink_to(video.path)
    numbers = sorted({n for own in part.trace.confidence.values() for n in own})
    rows = "".join(f"bars,it,{track},{path.name}\n" for track in range(1, len(numbers) + 1))
    (tmp_path / "val.csv").write_text("video,query,objects,masks\n" + rows)
    for number, expression in zip(numbers, read_custom(tmp_path, "val"), strict=True):
        for frame, mask in enumerate(part.masks):
            if form == "mot":
                boxes = [target.box for target in expression.targets(8 + frame)]
                assert boxes == [*filter(None, [rcot.video.masks.bounding_box(mask, number)])]
            else:
                assert np.array_equal(expression.mask(8 + frame), mask == number)
    assert numbers and all(
        0 < p <= 1 for own in part.trace.confidence.values() for p in own.values()
    )


def test_pycocotools_reads_an_export(part, tmp_path):
    part.save(tmp_path / "run")
    path = tmp_path / "out.json"
    assert main(["export", str(tmp_path / "run"), "--out", str(path)]) == 0
    read = COCO(path)
    assert [each["name"] for each in read.cats.values()] == [part.trace.query]
    for image in read.imgs.values():
        frame, found = image["frame_id"] - 8, read.imgToAnns[image["id"]]
        assert np.array_equal(sum(map(read.annToMask, found)), part.masks[frame] > 0)
        assert [each["score"] for each in found] == [*part.trace.confidence[frame].values()]
    rcot.export(part, path, "youtube-vis")
    assert json.loads(path.read_text())["videos"][0]["length"] == 6
    with pytest.raises(rcot.InputError, match="is there already"):
        rcot.export(part, tmp_path / "run/trace.json")


def test_a_result_joins_a_dataset_and_loses_nothing_of_its_table(run, part, video, tmp_path):
    save_frames(tmp_path / "videos/old", [numbered(0)])
    before = "My clips\r\n;Video;Query;objects;id\r\n0;old;le café;none;7\r\n"
    (tmp_path / "train.csv").write_bytes(before.encode("cp1252"))
    for result in (part, run(video, "a dog", NOTHING), part, run(video, "a dog", BOX)):
        result.add_to(tmp_path, encoding="cp1252")
    lines = (tmp_path / "train.csv").read_text("utf-8-sig").splitlines()
    assert lines[:3] == ["My clips", ";Video;Query;objects;id;masks", "0;old;le café;none;7"]
    _, first, second = read_custom(tmp_path, "train")
    assert first.query == part.trace.query and "'=the two" in lines[3]
    assert np.array_equal(list(first.truth()), np.array(list(part.masks)) > 0)
    assert second.source.name == "bars.mp4" and second.has_target
    assert not rcot.check("custom", tmp_path, split="train").problems


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "needs a positive point"),
        ({"positive": [(500, 5)]}, "outside the 128x96 frame"),
        ({"box": (1, 2)}, "a box is"),
        ({"negative": [(1, 2, 3, 4)]}, "a point is"),
        ({"positive": (5, 5), "target": 0}, "no target 0"),
        ({"positive": (5, 5), "frame": 6}, "no frame 6"),
    ],
)
def test_a_bad_correction(part, given, cause):
    with pytest.raises(rcot.InputError, match=cause):
        part.correct(**{"frame": 1} | given)


@pytest.mark.weights
@pytest.mark.parametrize("quality", ["draft", "fast"])
def test_corrections_with_sam2(quality, tmp_path):
    def disc(colour, y):
        return Thing(colour, "circle", 20, tuple((50 + 8 * frame, y) for frame in range(12)))

    video = SceneVideo(Scene((disc("red", 50), disc("blue", 160)), ()))[:4]
    rows, columns = np.ogrid[:224, :224]
    red, blue = (
        [np.hypot(columns - 49.5 - 8 * f, rows - y + 0.5) < 20 for f in range(4)] for y in (50, 160)
    )

    def near(result, truth, number=1):
        return np.mean(j_and_f(truth, [mask == number for mask in result.masks])[0]) > 0.8

    wrong = '<answer>[{"bbox_2d": [170, 134, 348, 312]}]</answer>'
    result = rcot.segment(
        video, "the blue one", policy=scripted(SCAN, ACCEPT, wrong), quality=quality
    )
    assert near(result, red)
    moved = result.correct(3, positive=[(74, 160)])
    assert near(moved, blue) and moved.trace.corrections[0].replaces and near(result, red)
    both = moved.correct(0, box=(30, 30, 70, 70), target=2)
    assert near(both, blue) and near(both, red, 2) and both.trace.confidence[2][2] > 0.9
    hidden = both.correct(2, negative=[(66, 160)])
    assert [(mask == 1).any() for mask in hidden.masks][2:] == [False, True] and near(
        hidden, red, 2
    )
    hidden.save(tmp_path)
    assert rcot.Result.load(tmp_path, video=video).trace.corrections == hidden.trace.corrections
    assert "Correction 3" in (tmp_path / "trace.html").read_text()
