"""HTML pages that hold their own pictures, script and style, and so work offline."""

import base64
import functools
import hashlib
import html
from collections.abc import Sequence
from importlib.resources import files
from statistics import fmean
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rcot.render import playback
from rcot.render.media import Media
from rcot.render.numbering import COLOURS, Numbering
from rcot.render.steps import frames_of, sections, split_steps
from rcot.rewards import mask_iou
from rcot.trace import LETTERS

RIGHT = 0.5  # the J&F above which masks count as those of the right object

# An iframe cannot size itself, so the page inside it posts its height. The page is told its
# iframe's colour scheme, at first and whenever the notebook's theme changes.
FIT = (
    "if (!this.fits) window.addEventListener('message', this.fits = (event) => {"
    " if (event.source === this.contentWindow) this.style.height = Number(event.data) + 'px' });"
    " const tell = () => this.contentWindow?.postMessage(getComputedStyle(this).colorScheme, '*');"
    " new MutationObserver(tell).observe(document.body, {attributes: true});"
    " tell()"
)
# The still shows only where iframes are stripped.
_EMBEDDED = (
    ".rcot-page {width: 100%; height: 640px; border: 0; display: block}"
    " .rcot-page + img {display: none !important}"
    " [data-jp-theme-light=true] .rcot-page, .vscode-light .rcot-page {color-scheme: light}"
    " [data-jp-theme-light=false] .rcot-page, .vscode-dark .rcot-page {color-scheme: dark}"
)


def render_traces(shown: Sequence[Media], titles: Sequence[str] = ()) -> str:
    """The viewer, with the traces side by side."""
    if not titles:
        titles = [""] * len(shown)
    views = [_view(media, shown[0], title) for media, title in zip(shown, titles, strict=True)]
    return render(
        "trace",
        views=views,
        is_one_run=len(shown) > 1 and not any(titles),
        sections=sections,
        letters=LETTERS,
    )


def render(name: str, **values: Any) -> str:
    """The template `name`, filled in. Whatever `values` hold is escaped."""
    script = asset("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment().get_template(f"{name}.html.jinja")
    page = template.render(
        style=asset("page.css"),
        script=script,
        script_digest=digest,
        colours=COLOURS,
        **values,
    )
    return as_text(page)


def embed(page: str, still: bytes | None = None) -> str:
    """The page in a sandboxed iframe, for a notebook. `still` is a PNG to stand in for it."""
    picture = ""
    if still:
        picture = f'<img alt="rcot" src="data:image/png;base64,{base64.b64encode(still).decode()}">'
    return (
        f'<div><style>{_EMBEDDED}</style><iframe class="rcot-page" title="rcot viewer" '
        f'sandbox="allow-scripts" onload="{FIT}" srcdoc="{html.escape(page)}"></iframe>'
        f"{picture}</div>"
    )


def asset(name: str) -> str:
    return (files("rcot.render") / "web" / name).read_text(encoding="utf-8")


def as_text(text: str) -> str:
    """Without the lone surrogates that odd file names and replies hold."""
    return text.encode(errors="replace").decode()


@functools.cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("rcot.render", "web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _differences(first: Media, other: Media, frames: Sequence[int]) -> dict[int, float] | None:
    """1 - IoU, on the frames where it is large enough to see. Only for one query on one video."""
    if first is other or "failed" in (first.trace.outcome, other.trace.outcome):
        return None
    if (first.trace.query, first.trace.video) != (other.trace.query, other.trace.video):
        return None
    shares = {}
    for frame in frames:
        a = first.mask(frame)
        b = other.mask(frame)
        if a is None or b is None:
            return None
        shares[frame] = 1 - mask_iou(a > 0, b > 0) if (a | b).any() else 0.0
    return {frame: share for frame, share in shares.items() if share > 0.05}


def _view(media: Media, first: Media, title: str) -> dict[str, Any]:
    """What the template shows of one trace. Its masks are compared with those of `first`."""
    trace = media.trace
    video = media.video
    steps = split_steps(trace)
    frames_of_steps = {step.frame for step in steps if step.frame is not None}
    shots = playback.make_shots(media, frames_of_steps)
    scores = [shot.score for shot in shots if shot.score]
    return {
        "title": title,
        "trace": trace,
        "missing": media.missing,
        "steps": steps,
        "frames_of": functools.partial(frames_of, trace=trace, video=video),
        "pixel_aspect": float(video.pixel_aspect) if video else 1.0,
        "shots": shots,
        "data": [vars(shot) for shot in shots],
        "differs": _differences(first, media, [shot.frame for shot in shots]),
        "has_truth": media.truth is not None,
        "means": [fmean(column) for column in zip(*scores, strict=True)],
        "strip": _thumbnails(media),
        "numbering": Numbering(trace),
        "runner_up_picture": _runner_up_picture(media),
        "found_nothing": trace.grounding is not None and not trace.targets and not trace.sightings,
        "is_right": _is_right(media, shots),
    }


def _is_right(media: Media, shots: Sequence[playback.Shot]) -> bool | None:
    """None where the truth is unknown. Frames on which both masks are empty prove nothing."""
    scored = [shot for shot in shots if shot.score]
    if not scored:
        return None
    scores = [fmean(shot.score) for shot in scored if shot.score and (shot.truth or shot.masks)]
    if not scores:
        return media.trace.outcome == "absent"
    return fmean(scores) > RIGHT


def _runner_up_picture(media: Media) -> str | None:
    runner_up = media.trace.runner_up
    if runner_up is None or media.video is None:
        return None
    return playback.encode(media.video[runner_up.frame], 480, playback.RUNNER_UP)


def _thumbnails(media: Media) -> dict[int, tuple[int, str | None]]:
    """For each scanned frame, the frame that is shown in its place, and any small picture of it.

    That is the frame itself, except that the keyframe takes the place of the nearest one.
    """
    trace = media.trace
    video = media.video
    shown = {frame: frame for frame in trace.frames}
    keyframe = trace.keyframe
    if shown and keyframe is not None and trace.targets:
        shown[min(shown, key=lambda frame: abs(frame - keyframe))] = keyframe
    room = playback.THUMBNAILS // max(len(shown), 1)
    thumbnails = {}
    for place, frame in shown.items():
        picture = playback.encode(video.as_displayed(video[frame]), 200, room) if video else None
        thumbnails[place] = (frame, picture)
    return thumbnails
