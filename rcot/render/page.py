"""A trace as one HTML page, with its pictures inside it."""

import base64
import html
import io

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from rcot.errors import InputError
from rcot.masks import PALETTE, Masks
from rcot.render.overlay import paint
from rcot.trace import Trace
from rcot.video import Video

STILLS = 8  # of the tracked masks


def render_page(trace: Trace, video: Video | None, masks: Masks | None = None) -> str:
    """Without the video, the page has the same text and no pictures."""

    def picture(frame: int, side: int, masked: bool = False) -> str:
        assert video is not None
        pixels = paint(video[frame], masks[frame]) if masked and masks else video[frame]
        image, buffer = Image.fromarray(pixels), io.BytesIO()
        image.thumbnail((side, side))
        image.save(buffer, "JPEG", quality=80)
        return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()

    environment = Environment(
        loader=PackageLoader("rcot.render", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("trace.html.jinja").render(
        trace=trace,
        picture=picture if video else None,
        stills=video.sample(STILLS) if video and masks and trace.visible else (),
        colours=[f"#{bytes(colour).hex()}" for colour in PALETTE],
    )
    return page.encode(errors="replace").decode()  # odd file names hold lone surrogates


def embed(trace: Trace) -> str:
    """The page in a frame of its own, for a notebook."""
    info = trace.video
    try:
        video = Video(info.path)
    except InputError:  # the page says that the video is missing
        video = None
    if video and (len(video), video.width, video.height) != (info.length, info.width, info.height):
        video = None
    page = html.escape(render_page(trace, video))
    style = "width: 100%; height: 640px; border: 0"
    return (
        f'<div><iframe title="rcot trace" sandbox style="{style}" srcdoc="{page}"></iframe></div>'
    )
