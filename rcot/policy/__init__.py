"""Who answers the loop's questions: a VLM, a plan over tracks, or the detector baseline."""

import functools
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rcot.policy.base import Episode, Policy
from rcot.policy.chat import Chat
from rcot.policy.codec import FILE, Codec
from rcot.policy.custom import adopt, parts
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.config import Count
from rcot.runtime.errors import InputError
from rcot.runtime.io import parse, validate
from rcot.runtime.options import COORDINATES, TIMEOUT, check_choice, import_named, is_import
from rcot.video import Video

__all__ = ["Chat", "Episode", "Policy", "load_policy"]

NO_VLM = ("tracks", "detector")
DEFAULT_VLM = "Qwen/Qwen2.5-VL-3B-Instruct"
DEFAULT_VLM_GB = 7.5
SMALL_VLM, SMALL_VLM_GB = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", 2.03
TRACKS_GB = {
    "facebook/detr-resnet-50": 0.17,
    "google/siglip-base-patch16-224": 0.82,
    "HuggingFaceTB/SmolLM2-135M-Instruct": 0.27,
}


def load_policy(
    spec: str | os.PathLike[str] = "auto",
    *,
    coordinates: str | None = None,
    timeout: float = TIMEOUT,
    **settings: Any,
) -> Policy:
    """The policy for `auto`, `tracks`, `detector`, a hub name, a model or adapter folder, or a URL.

    `tracks:` before a name, folder or URL has that language model write the plans of `tracks`.
    `module:factory` calls a class or function of your own, which gives a `Chat` or a `Policy`.
    `coordinates` overrides how the VLM's family writes boxes: `pixels` or `thousandths`.
    `timeout` is the wait for one reply from a URL, in seconds.

    A VLM's `settings` are the fields of a `Codec`, a checkpoint whose `codec` to start from, and
    its `batch`. The spec may also be all of these as JSON, with the `model`.

    >>> load_policy("http://localhost:8000/v1", max_new_tokens=8192, temperature=0.6, batch=8)
    """
    if (spec := os.path.expanduser(os.fspath(spec).strip())).startswith("{"):
        given = {"coordinates": coordinates, "timeout": timeout} | parse(spec, dict, "the policy")
        return load_policy(str(given.pop("model", "")), **given | settings)
    check_choice("coordinates", coordinates, COORDINATES)
    if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
    batch = validate(settings.pop("batch", 1), Count, "batch")
    own = Path(settings.pop("codec")).expanduser() if "codec" in settings else None
    codec = own and Codec.load(own / FILE if own.is_dir() else own)
    Codec().with_settings(settings)  # before any download
    policy = _open(spec, coordinates, timeout)
    if not (settings or codec or batch > 1):
        return policy
    if not isinstance(policy, VLMPolicy):
        raise InputError(
            f"{min(settings, default='that')} is a setting of a VLM, which {spec} is not"
        )
    return VLMPolicy(
        policy.chat, coordinates, (codec or policy.given).with_settings(settings), batch
    )


def _open(spec: str, coordinates: str | None, timeout: float) -> Policy:
    if not spec:
        raise InputError("the policy is empty; leave it out to use auto")
    if spec.startswith("tracks:"):
        return _tracks(spec.removeprefix("tracks:"), timeout)
    if re.match(r"https?://", spec, re.I):
        from rcot.policy.served import ServedChat

        return VLMPolicy(chat := ServedChat(spec, timeout), coordinates, chat.codec())
    if re.match(r"[\w.-]+:\d+", spec) and not os.path.exists(spec):
        raise InputError("a served policy's URL starts with http:// or https://")
    if is_import(spec):
        return adopt(import_named(spec)(), coordinates)
    if spec == "auto":
        spec = _choose()
    # A folder is read afresh, because training may have written to it since the last call.
    return (_load if os.path.isdir(spec) else _load_once)(spec, coordinates)


def as_policy(policy: Any) -> Policy:
    """From a spec for `load_policy`, a `Chat`, or a policy."""
    return load_policy(policy) if isinstance(policy, str | os.PathLike) else adopt(policy)


@contextmanager
def loading_for(video: Video, spec: object) -> Iterator[Any]:
    """To be around the loading of models, so that `tracks` can look through the video meanwhile.

    It gives the spec, with `auto` settled.
    """
    spec = _choose() if spec == "auto" else spec
    if isinstance(spec, str) and spec.partition(":")[0] == "tracks":
        from rcot.policy.tracks.surveys import surveying

        with surveying(video):
            yield spec
    else:
        yield spec


def load_vlm(spec: Any = "auto", *, timeout: float = TIMEOUT, **settings: Any) -> VLMPolicy:
    """A policy that can answer questions: as `load_policy`, but only a VLM."""
    if isinstance(spec, str | os.PathLike) and (spec := os.fspath(spec).strip()) not in NO_VLM:
        spec = _choose(reading=True) if spec == "auto" else spec
        spec = load_policy(spec, timeout=timeout, **settings)
    if hasattr(spec, "reply"):
        spec = adopt(spec)
    if not isinstance(spec, VLMPolicy):
        raise InputError("only a VLM can answer questions; give its name, folder or URL")
    return spec


def batch_of(*policies: object) -> int:
    """How many questions to have in flight, for these policies and those that they hold."""
    held = (each for policy in policies for each in parts(policy))
    return max((each.batch for each in held if isinstance(each, VLMPolicy)), default=1)


def forget_policy() -> None:
    """Let go of the model that was last loaded by name, such as a teacher, before training."""
    from rcot.runtime.device import free_memory

    _load_once.cache_clear()
    free_memory()


def _choose(reading: bool = False) -> str:
    """Pick by hardware, and say so before anything is downloaded."""
    import torch

    from rcot.runtime import hub
    from rcot.runtime.device import pick_device

    device = pick_device()
    if device.type == "cpu":
        spec, why, sizes = "tracks", "there is no GPU", TRACKS_GB
        if torch.cuda.device_count() and not torch.cuda.is_available():
            why = f"the GPU's driver cannot run this torch, which is for CUDA {torch.version.cuda}"
        if reading:
            spec, sizes = SMALL_VLM, {SMALL_VLM: SMALL_VLM_GB}
    else:
        spec, why, sizes = DEFAULT_VLM, f"there is a GPU ({device})", {DEFAULT_VLM: DEFAULT_VLM_GB}
    needed = sum(size for name, size in sizes.items() if not hub.is_downloaded(name))
    download = f"about {needed:.1f} GB" if needed else "nothing"
    hub.announce(f"auto chose {spec}, as {why}; {download} to download for it")
    return spec


def _load(spec: str, coordinates: str | None) -> Policy:
    if spec == "detector":
        from rcot.policy.detector import DetectorPolicy

        return DetectorPolicy()
    from rcot.policy.local import LocalChat, saved_codec
    from rcot.policy.tracks.planner import SHIPPED, is_planner

    if spec == "tracks" or (os.path.isdir(spec) and is_planner(spec)):
        return _tracks(SHIPPED if spec == "tracks" else spec)
    return VLMPolicy(LocalChat(spec), coordinates, saved_codec(spec))


def _tracks(planner: str, timeout: float = TIMEOUT) -> Policy:
    from rcot.policy.tracks.planner import Planner
    from rcot.policy.tracks.policy import TracksPolicy

    return TracksPolicy(Planner.load(planner, timeout))


_load_once = functools.lru_cache(maxsize=1)(_load)
