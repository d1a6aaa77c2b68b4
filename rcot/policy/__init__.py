"""Who answers the loop's questions: a VLM, or a plan over tracks."""

import math
import os
import re
import sys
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
from rcot.runtime.keeping import forget, kept
from rcot.runtime.options import COORDINATES, TIMEOUT, check_choice, import_named, is_import

__all__ = ["Chat", "Episode", "Policy", "load_policy"]

NO_VLM = ("tracks",)
DEFAULT_VLM = "Qwen/Qwen2.5-VL-3B-Instruct"
SMALL_VLM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"


def load_policy(
    spec: str | os.PathLike[str] = "auto",
    *,
    coordinates: str | None = None,
    timeout: float = TIMEOUT,
    check_server: bool = True,
    **settings: Any,
) -> Policy:
    """The policy that a name, a folder or a URL stands for.

    Args:
        spec: `auto`, `tracks`, a hub name, a model or adapter folder, or a URL.
            `tracks:` before a name, folder or URL has that language model write the plans of
            `tracks`. `module:factory` calls a class or function of your own, which gives a `Chat`
            or a `Policy`. It may also be JSON, with the `model` and any of the other arguments.
        coordinates: How a VLM writes boxes, `pixels` or `thousandths`, if not as its family does.
        timeout: The wait for one reply from a URL, in seconds.
        check_server: Whether to measure if the server at a URL resizes or drops images.
        settings: For a VLM: the fields of a `Codec`, a checkpoint whose `codec` to start from,
            and its `batch`. For `tracks`: a folder of `weights` that you fitted, and a VLM's name
            or URL as the `judge` of close candidates.

    >>> load_policy("http://localhost:8000/v1", max_new_tokens=8192, temperature=0.6, batch=8)
    """
    spec = os.path.expanduser(os.fspath(spec).strip())
    if spec.startswith("{"):
        arguments: dict[str, Any] = {
            "coordinates": coordinates,
            "timeout": timeout,
            "check_server": check_server,
        }
        arguments |= parse(spec, dict, "the policy")
        model = str(arguments.pop("model", ""))
        return load_policy(model, **arguments | settings)

    check_choice("coordinates", coordinates, COORDINATES)
    if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
    check_server = validate(check_server, bool, "check_server")
    batch = validate(settings.pop("batch", 1), Count, "batch")
    codec = None
    if "codec" in settings:
        path = Path(settings.pop("codec")).expanduser()
        codec = Codec.load(path / FILE if path.is_dir() else path)
    of_tracks = {name: settings.pop(name) for name in ("weights", "judge") if name in settings}
    Codec().with_settings(settings)  # so that a wrong one is refused before any download

    policy = _open(spec, coordinates, timeout, check_server)
    if of_tracks:
        policy = _tracks_with(policy, spec, timeout, **of_tracks)
    if not settings and codec is None and batch == 1:
        return policy
    if not isinstance(policy, VLMPolicy):
        setting = min(settings, default="that")
        raise InputError(f"{setting} is a setting of a VLM, which {spec} is not")
    codec = (codec or policy.given).with_settings(settings)
    return VLMPolicy(policy.chat, coordinates, codec, batch)


def _open(spec: str, coordinates: str | None, timeout: float, check_server: bool) -> Policy:
    if not spec:
        raise InputError("the policy is empty; leave it out to use auto")
    if spec.startswith("tracks:"):
        return _tracks(spec.removeprefix("tracks:"), timeout)
    if re.match(r"https?://", spec, re.I):
        from rcot.policy.served import ServedChat

        chat = ServedChat(spec, timeout, check_server)
        return VLMPolicy(chat, coordinates, chat.codec())
    if re.match(r"[\w.-]+:\d+", spec) and not os.path.exists(spec):
        raise InputError("a served policy's URL starts with http:// or https://")
    if is_import(spec):
        return adopt(import_named(spec)(), coordinates)
    spec = settled(spec)
    if os.path.isdir(spec):  # read afresh, because training may have written to it since
        return _load(spec, coordinates)
    return _load_once(spec, coordinates)


def as_policy(policy: Any) -> Policy:
    """From a spec for `load_policy`, a `Chat`, or a policy."""
    return load_policy(policy) if isinstance(policy, str | os.PathLike) else adopt(policy)


def settled(spec: Any) -> Any:
    """The spec, with `auto` replaced by what it stands for on this machine."""
    return _choose() if spec == "auto" else spec


def load_vlm(spec: Any = "auto", *, timeout: float = TIMEOUT, **settings: Any) -> VLMPolicy:
    """A policy that can answer questions: as `load_policy`, but only a VLM."""
    if isinstance(spec, str | os.PathLike):
        spec = os.fspath(spec).strip()
        if spec == "auto":
            spec = _choose(on_cpu=SMALL_VLM)
        if spec not in NO_VLM:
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

    forget(_load_once)
    free_memory()


def _choose(on_cpu: str = "tracks") -> str:
    """Pick a policy by the hardware, and say which."""
    from rcot.runtime.device import device_name

    device = device_name()
    spec = on_cpu if device == "cpu" else DEFAULT_VLM
    why = "there is no GPU" if device == "cpu" else f"there is a GPU ({device})"
    torch = sys.modules.get("torch")  # it has been asked if there may be a GPU
    if torch and torch.cuda.device_count() and not torch.cuda.is_available():
        why = f"the GPU's driver cannot run this torch, which is for CUDA {torch.version.cuda}"
    _say_once(f"auto chose {spec}, as {why}")
    return spec


@kept(most=1)
def _say_once(text: str) -> None:
    from rcot.runtime import hub

    hub.announce(text)


def _load(spec: str, coordinates: str | None) -> Policy:
    from rcot.policy.tracks.shipped import SHIPPED, is_planner

    if spec == "tracks" or (os.path.isdir(spec) and is_planner(spec)):
        return _tracks(SHIPPED if spec == "tracks" else spec)
    from rcot.policy.local import LocalChat, saved_codec

    return VLMPolicy(LocalChat(spec), coordinates, saved_codec(spec))


def _tracks(planner: str, timeout: float = TIMEOUT) -> Policy:
    from rcot.policy.tracks.planner import Planner
    from rcot.policy.tracks.policy import TracksPolicy

    return TracksPolicy(Planner.load(planner, timeout))


def _tracks_with(
    policy: Policy, spec: str, timeout: float, weights: object = None, judge: object = None
) -> Policy:
    from rcot.policy.tracks.policy import TracksPolicy
    from rcot.policy.tracks.weights import Weights

    if not isinstance(policy, TracksPolicy):
        raise InputError(f"`weights` and `judge` are settings of tracks, which {spec} is not")
    return TracksPolicy(
        policy.planner,
        weights=None if weights is None else Weights.load(Path(str(weights)).expanduser()),
        judge=None if judge is None else load_vlm(judge, timeout=timeout).chat,
    )


@kept(most=1)
def _load_once(spec: str, coordinates: str | None) -> Policy:
    return _load(spec, coordinates)
