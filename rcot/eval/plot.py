"""The plot of confidence against accuracy. It is an SVG, which a plain install can draw."""

from collections.abc import Mapping, Sequence
from importlib.resources import files

from jinja2 import Template


def confidence_plot(calibration: Sequence[Mapping[str, float]]) -> str:
    """The text of an SVG file. A point on the diagonal is as often right as it is sure.

    Args:
        calibration: The entry of that name in an evaluation's metrics.

    >>> svg = confidence_plot([{"confidence": 0.9, "accuracy": 0.85, "count": 40}])
    """
    text = (files("rcot.eval") / "confidence.svg.jinja").read_text(encoding="utf-8")
    return Template(text, autoescape=True).render(points=calibration)
