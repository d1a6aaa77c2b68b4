"""What an export holds, and what it may replace."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from results import clip, result

import rcot
from rcot.eval.tables import write_rows
from rcot.result.export import distinct_names


@pytest.fixture
def cups(tmp_path):
    return clip(tmp_path / "cups")


@pytest.fixture
def exported(tmp_path):
    def exported(results, form="coco"):
        path = tmp_path / f"{form}.{'txt' if form == 'mot' else 'json'}"
        rcot.export(results, path, form)
        return path.read_text().splitlines() if form == "mot" else json.loads(path.read_text())

    return exported


def test_mot_counts_frames_and_pixels_from_1(cups, exported):
    # MOTChallenge's evaluation kit, in the "Data Format" of its README for MOT:
    # "All frame numbers, target IDs and bounding boxes are 1-based."
    assert exported(result(cups[:1], left=0), "mot") == ["1,1,1,11,15,20,-1,-1,-1,-1"]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("/n/clip.mp4 /s/clip.mp4 /s/dog.mp4", "n/clip s/clip dog"),
        ("/n/Clip.mp4 /s/clip.mp4", "n/Clip s/clip"),
        ("/a/x/img1 /b/x/img1", "a/x/img1 b/x/img1"),
        ("/a/clip.mp4 /a/clip.avi", "clip.mp4 clip.avi"),
    ],
)
def test_videos_get_names_of_their_own(paths, names):
    assert distinct_names(list(map(Path, paths.split()))) == names.split()


def test_two_videos_of_one_name_share_no_file_name(tmp_path, exported):
    results = [result(clip(tmp_path / side / "clip", [0])) for side in ("north", "south")]
    folders = [image["file_name"].rpartition("/")[0] for image in exported(results)["images"]]
    assert folders == ["north/clip", "south/clip"]


def test_parts_of_a_video_share_its_images_and_not_their_track_ids(cups, exported):
    fields = exported([result(cups[1:], "the cup"), result(cups[:2], "The cup.", 40)])
    frame_of = {image["id"]: image["frame_id"] for image in fields["images"]}
    assert list(frame_of.values()) == [0, 1, 2] and len(fields["categories"]) == 1
    marks = [(each["track_id"], frame_of[each["image_id"]]) for each in fields["annotations"]]
    assert marks == [(1, 1), (1, 2), (2, 0), (2, 1)]


def test_damaged_frames_are_marked(cups, exported):
    part = result(cups[1:], video=replace(cups[1:].info, damaged=(1,)))
    assert [image.get("damaged") for image in exported(part)["images"]] == [None, True]
    assert exported(part, "youtube-vis")["videos"][0]["damaged_frames"] == [2]
    assert [line.split(",")[6] for line in exported(part, "mot")] == ["-1", "0"]


def test_an_evaluation_gives_its_scored_rows_once_it_has_finished(cups, tmp_path, exported):
    run = tmp_path / "run"
    (run / "traces/cups").mkdir(parents=True)
    (run / "run.json").write_text('{"format": 1}')
    for id_, query in enumerate(["deleted", "kept"]):
        made = result(cups, query)
        made.masks.save(run / f"predictions/cups/{id_}")
        (run / f"traces/cups/{id_}.json").write_text(made.trace.to_json())
    with pytest.raises(rcot.InputError, match="unfinished"):
        exported(run)
    write_rows(run / "expressions.csv", [{"video": "cups", "expression": "1", "query": "kept"}])
    (run / "metrics.json").write_text('{"format": 1}')
    assert exported(run)["categories"] == [{"id": 1, "name": "kept"}]
    for name in ("metrics.json", "traces/cups/1.json"):
        with pytest.raises(rcot.InputError, match="is an input"):
            rcot.export(run, run / name, overwrite=True)


@pytest.mark.parametrize("form", ["coco", "mot"])
def test_an_export_replaces_only_its_own_unedited_file(cups, tmp_path, exported, form):
    assert exported(result(cups), form) != exported(result(cups, left=40), form)
    with pytest.raises(rcot.InputError, match="other queries"):
        exported(result(cups, "the saucer"), form)
    (path,) = tmp_path.glob(f"{form}.*")
    path.write_text(path.read_text().replace("15", "16"))
    with pytest.raises(rcot.InputError, match="was changed"):
        exported(result(cups), form)


def test_an_export_does_not_replace_what_another_command_wrote(cups, tmp_path):
    result(cups).save(tmp_path / "run")
    with pytest.raises(rcot.InputError, match="is there already"):
        rcot.export(result(cups), tmp_path / "run/trace.json")
