"""Composite videos: their catalogues, pictures, masks and queries."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rcot.data.composite import read_composite, write_composite
from rcot.data.composite.catalogue import BUILT_IN, catalogue_path, read_pictures
from rcot.data.composite.queries import Query, draw_queries
from rcot.data.composite.scene import draw_composite
from rcot.policy.tracks.plan import Plan
from rcot.runtime.config import read_yaml
from rcot.runtime.errors import InputError


def write_catalogue(folder, **changes):
    """A red box and a green crate, before a blue wall. `changes` are to the box's entry."""
    objects = []
    for name, colour in (("box", "red"), ("crate", "green")):
        image = Image.new("RGBA", (60, 60))
        image.paste(colour, (10, 10, 50, 40))
        image.save(folder / f"{name}.png")
        entry = {"file": f"{name}.png", "kind": "thing", "names": [name], "colours": [colour]}
        objects.append(entry | {"faces": "front"})
    objects[0] |= changes
    Image.new("RGB", (64, 48), "blue").save(folder / "wall.png")
    fields = {"objects": {"val": objects}, "backgrounds": {"val": [{"file": "wall.png"}]}}
    path = folder / "catalogue.yaml"
    path.write_text(json.dumps({"format": 1, **fields}))
    return path


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return read_pictures(write_catalogue(tmp_path_factory.mktemp("pictures")), "val")


@pytest.fixture(scope="module")
def scene(pictures):
    return draw_composite(np.random.default_rng(0), pictures)


def test_masks_cover_what_is_pasted_and_lie_in_the_scripts_boxes(scene):
    for time in (0, 8, 15):
        mask = scene.masks[time]
        red, green, blue = np.moveaxis(scene.frames[time].astype(int), -1, 0)
        is_wall = (blue > 130) & (red + green < 40)
        assert is_wall[mask > 0].mean() < 0.01
        assert is_wall[mask == 0].mean() > 0.98
        for number in np.unique(mask[mask > 0]):
            rows, columns = np.nonzero(mask == number)
            left, top, right, bottom = scene.script.boxes[number - 1, time]
            assert left < columns.mean() < right
            assert top < rows.mean() < bottom


def test_a_colour_is_asked_only_where_it_is_clear(scene, pictures):
    """Orange could mean a red thing, so it neither names one nor misses it."""
    first, *rest = scene.cast
    cast = [replace(first, colours=("blue",))]
    cast += [replace(actor, colours=("red",)) for actor in rest]
    answers = {}
    for seed in range(25):
        rng = np.random.default_rng(seed)
        for query in draw_queries(rng, replace(scene, cast=cast), pictures.objects):
            answers[query.text] = query.targets
    assert answers[f"the blue {first.name}"] == (0,)
    assert not any("orange" in text for text in answers)
    assert any("yellow" in text or "white" in text for text in answers)
    assert not any(answers[text] for text in answers if "yellow" in text or "white" in text)


@pytest.mark.parametrize(
    ("plan", "text"),
    [
        ("animal: dog; all", "every dog"),
        ("animal: dog; not jumps", "the dog that does not jump"),
        ("animal: dog; exits left; all", "every dog that goes out at the left"),
        ("animal: dog; crosses (vehicle: car); last", "the last dog to pass the car"),
        ("animal: dog; under (other)", "the dog that carries another one"),
        ("animal: dog; central at end", "the middle dog at the end"),
    ],
)
def test_a_plan_is_put_into_words(plan, text):
    assert Query("motion", Plan.parse(plan), ()).text == text


def test_a_seed_gives_the_same_bytes_and_they_read_back(tmp_path):
    contents = []
    for root in (tmp_path / "a", tmp_path / "b"):
        write_composite(root, {"val": 1}, seed=3, catalogue="skimage")
        contents.append({path.relative_to(root): path.read_bytes() for path in root.rglob("*.*g")})
    assert contents[0] == contents[1]
    assert (tmp_path / "a/val.csv").read_bytes() == (tmp_path / "b/val.csv").read_bytes()

    cast = json.loads((root / "composite.json").read_text())["casts"]["val-00000"]
    examples = read_composite(root, "val")
    assert 6 <= len(examples) <= 10
    for example, plan in examples:
        assert example.has_target == (example.kind not in ("absent", "near_miss"))
        assert any(mask.any() for mask in example.truth()) == example.has_target
        assert all(cast[number - 1]["names"][0] in plan.phrase for number in example.masks.ids)

    with pytest.raises(InputError, match="other seed"):
        write_composite(root, {"val": 1}, seed=4, catalogue="skimage")


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("section", ["objects", "backgrounds"])
def test_the_splits_share_no_picture(name, section):
    splits = read_yaml(catalogue_path(name))[section]
    entries = [entry for split in ("train", "val", "test") for entry in splits[split]]
    assert len({(entry["file"], str(entry.get("outline"))) for entry in entries}) == len(entries)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"file": "lost.png"}, "lost.png: no such file"),
        ({"file": "wall.png"}, "wall.png: a cut-out needs"),
        ({"file": "catalogue.yaml"}, "not a readable image"),
        ({"colours": ["rde"]}, "catalogue.yaml: objects.val.0.colours"),
        ({"names": ["box; jumps"]}, "catalogue.yaml: objects.val.0.names"),
        ({"names": ["crate"]}, "shares no name with the crate"),
    ],
)
def test_a_bad_catalogue_is_refused_before_anything_is_written(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        write_composite(
            tmp_path / "out", {"val": 1}, catalogue=write_catalogue(tmp_path, **changes)
        )
    assert not (tmp_path / "out").exists()
