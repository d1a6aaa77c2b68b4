"""ReVOS's accuracy and robustness metrics for one frame, as its scoring script computes them.

The script adds the targets' masks up, in 8-bit arithmetic. So `layers` is that sum, and a pixel
where two targets overlap counts against even a perfect prediction.
"""

import numpy as np
from numpy.typing import NDArray


def accuracy(layers: NDArray[np.uint8], prediction: NDArray[np.bool_]) -> float:
    """A: the share of pixels that equal the truth."""
    return int(np.count_nonzero(layers == prediction)) / layers.size


def robustness(
    layers: NDArray[np.uint8], prediction: NDArray[np.bool_], foreground: int, value: int = 1
) -> float:
    """R = max(0, 1 - predicted pixels outside the target / foreground pixels).

    The script does not binarise, so each such pixel counts as its `value` in the predicted PNG.
    """
    outside = ((1 - layers[prediction].astype(int)) * value % 256).sum()
    return max(1 - float(outside) / (foreground + 1e-6), 0.0)
