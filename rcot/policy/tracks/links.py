"""The steps `is` and `of`, which tie a track to the targets of another plan."""

import numpy as np

from rcot.policy.tracks import views
from rcot.policy.tracks.scene import Array, Scene, Track
from rcot.policy.tracks.steps import LEAST, NEGLIGIBLE, Fit


def link(name: str, scene: Scene, partners: Array) -> Fit:
    """`partners` say how far each track counts as the other plan's target."""
    holds = views.are_one if name == "is" else _belongs
    probabilities = np.zeros(len(scene.tracks))
    for partner in np.flatnonzero(partners >= NEGLIGIBLE):
        degrees = np.array([holds(track, scene.tracks[partner]) for track in scene.tracks])
        probabilities = np.maximum(probabilities, degrees * partners[partner])
    return Fit(np.clip(probabilities, LEAST, 1 - LEAST), None)


def _belongs(part: Track, owner: Track) -> float:
    """The share of their time together during which the part is on its owner, or just beside."""
    if part is owner:
        return 0.0
    rows, owner_rows = views.together(part, owner)
    reach = 0.15 * owner.body[owner_rows, None] * np.array([-1, -1, 1, 1])
    shared = views.shared_areas(part.boxes[rows], owner.boxes[owner_rows] + reach)
    smaller_area = np.minimum(part.body[rows], owner.body[owner_rows]) ** 2
    touching = np.minimum(2 * shared / smaller_area, 1)
    return float(touching.sum() / max(len(touching), 1))
