"""Videos whose frames show their own index, and a small dataset in DAVIS's layout."""

import av
import numpy as np
from PIL import Image

from rcot.video.masks import write_mask


def numbered(index, width=128, height=96):
    """The index in binary along the bottom half, and green in the top-left corner only."""
    frame = np.full((height, width, 3), 90, np.uint8)
    bits = (index >> (np.arange(width) * 8 // width)) & 1
    frame[height // 2 :] = 255 * bits[None, :, None]
    frame[: height // 4, : width // 4] = (0, 255, 0)
    return frame


def number_on(frame):
    height, width = frame.shape[:2]
    red, green, _ = frame[height // 8, width // 8]
    assert green > 200 and red < 60, "the frame is not upright"
    samples = frame[3 * height // 4, (2 * np.arange(8) + 1) * width // 16, 1]
    return int(((samples > 128) << np.arange(8)).sum())


def encode(
    path, frames, codec="libx264", pix_fmt="yuv420p", times=None, muxer=None, turn=None, **options
):
    frames = list(frames)
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(
            codec, 30, {k.replace("_", "-"): v for k, v in options.items()}
        )
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pix_fmt
        if turn:
            stream.set_display_rotation(**turn)
        for pixels, time in zip(frames, times or range(len(frames)), strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def spoil(path, number, middle=False):
    """Overwrite the length of a packet's first unit, or else the second half of its data."""
    with av.open(str(path)) as file:
        packet = list(file.demux(video=0))[number]
    data = bytearray(path.read_bytes())
    start = data.index(bytes(packet), packet.pos)
    if middle:
        data[start + packet.size // 2 : start + packet.size] = bytes(packet.size - packet.size // 2)
    else:
        data[start : start + 4] = b"\x7f\xff\xff\xff"
    path.write_bytes(data)


def save_frames(folder, frames, suffix=".png"):
    folder.mkdir(parents=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{index:05d}{suffix}")
    return folder


def true_mask():
    mask = np.zeros((96, 128), np.uint8)
    mask[10:40, 10:50], mask[50:90, 70:120] = 1, 2
    return mask


def make_davis(root):
    """One video of four frames and two objects, with three expressions."""
    save_frames(root / "JPEGImages/480p/classic-car", map(numbered, range(4)), ".jpg")
    for folder in ("Annotations/480p/classic-car", "ImageSets/2017", "davis_text_annotations"):
        (root / folder).mkdir(parents=True)
    for index in range(4):
        write_mask(root / f"Annotations/480p/classic-car/{index:05d}.png", true_mask())
    (root / "ImageSets/2017/val.txt").write_text("classic-car\n")
    (root / "davis_text_annotations/Davis17_annot1.txt").write_text(
        'clasic-car 1 "a car"\nclasic-car 2 "a café sign"\nbear 1 "a training video"\n', "utf-8"
    )
    (root / "davis_text_annotations/Davis17_annot2.txt").write_text('clasic-car 1 "=an old car"\n')
    return root
