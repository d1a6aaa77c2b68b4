"""A recipe's `defaults`: the `view`, `sft` and `grpo` for training without a params.yaml."""

import math
from typing import Any

EPOCHS = 3  # of SFT, and of a planner's GRPO
BATCH = 8  # samples or prompts in a step
SAMPLING = {"rollouts": 8, "temperature": 1.0, "kl": 0.0}


def for_a_vlm(
    base: str, examples: int, samples_each: int = 1, keyframe_side: int = 336
) -> dict[str, Any]:
    """Each of the `examples` gives about `samples_each` prompts."""
    from rcot.policy.local import saved_codec
    from rcot.policy.weights import read_config

    read_config(base)
    codec = saved_codec(base)
    view = {"frames": 8, "scan_side": 336, "keyframe_side": keyframe_side}
    if codec.frames:  # rcot trained it, so it keeps its view
        view = {
            "frames": codec.frames,
            "scan_side": math.isqrt(codec.scan_pixels),
            "keyframe_side": math.isqrt(codec.keyframe_pixels),
        }

    samples = examples * samples_each
    lora = {"batch_size": 1, "accumulation": BATCH, "optimizer": "adamw", "lora_rank": 16}
    sft: dict[str, Any] = {"steps": math.ceil(EPOCHS * samples / BATCH), "learning_rate": 2e-4}
    grpo: dict[str, Any] = {"steps": math.ceil(samples / BATCH), "learning_rate": 1e-5}
    sft |= lora
    grpo |= lora | SAMPLING
    if codec.language == "nano":  # which is small enough to train whole
        whole = {"batch_size": BATCH, "accumulation": 1, "lora_rank": 0}
        sft |= whole | {"learning_rate": 1e-3, "optimizer": "muon"}
        grpo |= whole | {"learning_rate": 1e-4}
    return {"view": view, "sft": sft, "grpo": grpo}
