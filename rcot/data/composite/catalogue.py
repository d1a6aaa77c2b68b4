"""The photographs that composite videos are made of, as a YAML file lists them."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal

from PIL import Image, ImageDraw, ImageOps
from pydantic import BaseModel, ConfigDict, Field

from rcot.runtime.config import read_yaml
from rcot.runtime.errors import InputError
from rcot.runtime.io import validate
from rcot.video.folder import open_image

BUILT_IN = ("debian", "skimage")
LONGEST_SIDE = 1600  # a larger photograph is scaled down
Name = Annotated[str, Field(pattern=r"^\w[\w '-]{0,60}$")]  # it becomes a phrase of a plan
Colour = Literal[
    "black", "white", "gray", "brown", "red", "orange", "yellow", "green", "blue", "pink"
]


class _Photograph(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: str
    package: Literal["skimage.data"] | None = None  # which has the file, in place of the folder


class _Object(_Photograph):
    kind: Literal["person", "animal", "vehicle", "thing"]
    names: tuple[Name, ...] = Field(min_length=1)
    colours: tuple[Colour, ...] = Field(min_length=1)
    faces: Literal["left", "right", "front"]
    outline: list[int] | None = Field(None, min_length=6)  # x, y, x, y, ... in place of alpha


class _Catalogue(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    object_folder: str = ""
    background_folder: str = ""
    objects: dict[str, list[_Object]]
    backgrounds: dict[str, list[_Photograph]]


@dataclass(frozen=True, eq=False)
class CutOut:
    """An object on a transparent ground. If it has a direction, it faces right."""

    image: Image.Image
    kind: str
    names: tuple[str, ...]  # its name, then other words that someone might use for it
    colours: tuple[str, ...]  # likewise
    is_side_on: bool

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def aspect(self) -> float:
        return self.image.width / self.image.height

    def could_be(self, other: "CutOut") -> bool:
        """Whether one word could mean both."""
        return not set(self.names).isdisjoint(other.names)


@dataclass(frozen=True)
class Pictures:
    """The photographs of one split."""

    objects: list[CutOut]
    backgrounds: list[Image.Image]


def catalogue_path(catalogue: str | Path) -> Path:
    """The file of one of the `BUILT_IN` catalogues, or else the path that is given."""
    if catalogue in BUILT_IN:
        return Path(__file__).with_name(f"{catalogue}.yaml")
    return Path(catalogue)


def read_pictures(path: Path, split: str) -> Pictures:
    """Open the photographs that the catalogue at `path` lists for one split."""
    catalogue = validate(read_yaml(path), _Catalogue, str(path))
    object_folder = path.parent / catalogue.object_folder
    objects = [_cut_out(entry, object_folder) for entry in catalogue.objects.get(split, [])]
    for cut_out in objects:
        if all(cut_out.could_be(other) for other in objects):
            raise InputError(
                f"{path}: {split} needs an object that shares no name with the {cut_out.name}"
            )

    background_folder = path.parent / catalogue.background_folder
    backgrounds = []
    for entry in catalogue.backgrounds.get(split, []):
        photograph = _open(_file(entry, background_folder)).convert("RGB")
        photograph.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        backgrounds.append(photograph)
    if not objects or not backgrounds:
        raise InputError(f"{path}: {split} needs both objects and backgrounds")
    return Pictures(objects, backgrounds)


def _file(entry: _Photograph, folder: Path) -> Path:
    if entry.package:
        return Path(str(resources.files(entry.package))) / entry.file
    return folder / entry.file


def _open(file: Path) -> Image.Image:
    if not file.is_file():
        raise InputError(f"{file}: no such file; docs/training.md names the packages to install")
    with open_image(file) as image:
        return ImageOps.exif_transpose(image).convert("RGBA")


def _cut_out(entry: _Object, folder: Path) -> CutOut:
    file = _file(entry, folder)
    image = _open(file)
    if entry.outline:
        inside = Image.new("L", image.size)
        ImageDraw.Draw(inside).polygon(entry.outline, fill=255)
        image.putalpha(inside)

    solid = image.getchannel("A").point(lambda alpha: 255 * (alpha > 127))
    if solid.getextrema() != (0, 255):
        raise InputError(f"{file}: a cut-out needs an object on transparency, or an outline")
    image = image.crop(solid.getbbox())
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    if entry.faces == "left":
        image = ImageOps.mirror(image)
    return CutOut(image, entry.kind, entry.names, entry.colours, entry.faces != "front")
