"""Tracks as other tools read them: COCO's and YouTube-VIS's JSON, and MOTChallenge's text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

Entry = dict[str, Any]
YOUTUBE_VIS_LISTS = {
    "segmentation": "segmentations",
    "bbox": "bboxes",
    "area": "areas",
    "score": "scores",
}


@dataclass(frozen=True)
class Track:
    """One object of one query: its annotation on each frame that it shows on.

    `claim` has the query, with its outcome, confidence and doubts.
    """

    category: int
    annotations: dict[int, Entry]
    claim: Entry


@dataclass
class Clip:
    """A video and its tracks. Frames are counted from the start of the whole file or folder."""

    width: int
    height: int
    name: str = ""
    files: dict[int, str] = field(default_factory=dict)  # of the frames that have results
    damaged: set[int] = field(default_factory=set)
    tracks: list[Track] = field(default_factory=list)
    queries: list[Entry] = field(default_factory=list)  # each one's claim and `track_ids`

    @property
    def frames(self) -> list[int]:
        return sorted(self.files)

    def file_name(self, frame: int) -> str:
        return f"{self.name}/{self.files[frame]}"


def videos(clips: Sequence[Clip]) -> list[Entry]:
    """The `videos` of both JSON formats."""
    entries = []
    for video_id, clip in enumerate(clips, 1):
        entry: Entry = {
            "id": video_id,
            "name": clip.name,
            "width": clip.width,
            "height": clip.height,
            "length": len(clip.files),
            "file_names": [clip.file_name(frame) for frame in clip.frames],
        }
        if clip.damaged:
            entry["damaged_frames"] = sorted(clip.damaged)
        entries.append(entry)
    return entries


def queries(clips: Sequence[Clip]) -> list[Entry]:
    """The `queries` of both JSON formats. Those whose target is absent are among them."""
    entries = []
    for video_id, clip in enumerate(clips, 1):
        entries += [{"video_id": video_id} | query for query in clip.queries]
    return entries


def coco(clips: Sequence[Clip]) -> Entry:
    images: list[Entry] = []
    annotations: list[Entry] = []
    for video_id, clip in enumerate(clips, 1):
        image_ids = {}
        for frame in clip.frames:
            image_ids[frame] = len(images) + 1
            image: Entry = {
                "id": image_ids[frame],
                "file_name": clip.file_name(frame),
                "width": clip.width,
                "height": clip.height,
                "video_id": video_id,
                "frame_id": frame,
            }
            if frame in clip.damaged:
                image["damaged"] = True
            images.append(image)
        for track_id, track in enumerate(clip.tracks, 1):
            for frame, annotation in track.annotations.items():
                ids = {
                    "id": len(annotations) + 1,
                    "image_id": image_ids[frame],
                    "category_id": track.category,
                    "track_id": track_id,
                    "iscrowd": 0,
                }
                annotations.append(ids | annotation | track.claim)
    return {"images": images, "annotations": annotations}


def youtube_vis(clips: Sequence[Clip]) -> Entry:
    annotations: list[Entry] = []
    for video_id, clip in enumerate(clips, 1):
        for track_id, track in enumerate(clip.tracks, 1):
            entry: Entry = {
                "id": len(annotations) + 1,
                "video_id": video_id,
                "track_id": track_id,
                "category_id": track.category,
                "iscrowd": 0,
                "width": clip.width,
                "height": clip.height,
                "length": len(clip.files),
            }
            by_frame = [track.annotations.get(frame, {}) for frame in clip.frames]
            for key, plural in YOUTUBE_VIS_LISTS.items():
                entry[plural] = [annotation.get(key) for annotation in by_frame]
            scores = [score for score in entry["scores"] if score is not None]
            if scores:
                entry["score"] = round(fmean(scores), 4)
            annotations.append(entry | track.claim)
    return {"annotations": annotations}


def mot(clip: Clip) -> Iterator[str]:
    """Frames and pixels count from 1. A confidence of 0 means "ignore", and -1 is unknown."""
    for frame in clip.frames:
        for track_id, track in enumerate(clip.tracks, 1):
            if frame not in track.annotations:
                continue
            annotation = track.annotations[frame]
            left, top, width, height = annotation["bbox"]
            confidence = annotation.get("score", -1) or 0.0001
            if frame in clip.damaged:
                confidence = 0
            box = f"{left + 1:g},{top + 1:g},{width:g},{height:g}"
            yield f"{frame + 1},{track_id},{box},{confidence},-1,-1,-1\n"
