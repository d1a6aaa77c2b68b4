"""Policies and back ends of your own."""

import inspect
from collections.abc import Iterator
from typing import Any

from rcot.policy.base import Policy
from rcot.policy.chat import Chat
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.errors import InputError
from rcot.runtime.options import FRAMES

METHODS = ("scan", "verify", "reselect", "ground")


def adopt(thing: Any, coordinates: str | None = None) -> Policy:
    """A `Chat`, or anything with a policy's four methods, as a policy."""
    if isinstance(thing, Policy):
        return thing
    if hasattr(thing, "reply"):
        return VLMPolicy(thing if isinstance(thing, Chat) else _Backend(thing), coordinates)
    missing = [name for name in METHODS if not hasattr(thing, name)]
    if missing:
        kind = type(thing).__name__
        raise InputError(f"a {kind} is not a Chat, and lacks a policy's {', '.join(missing)}")
    return _Described(thing)


def parts(policy: object) -> Iterator[Any]:
    """The policy, and the policies and back ends that it holds, to any depth."""
    policies = [policy]
    for each in policies:  # which grows
        yield each
        for value in _held_by(each):
            value = getattr(value, "__self__", value)  # one of its methods may be held instead
            is_back_end = callable(getattr(value, "reply", None))
            is_policy = all(hasattr(value, name) for name in METHODS)
            if (is_back_end or is_policy) and not any(value is other for other in policies):
                policies.append(value)


def _held_by(policy: object) -> Iterator[Any]:
    """Its attributes, and the items of any list or dict among them."""
    for value in getattr(policy, "__dict__", {}).values():
        if isinstance(value, dict):
            yield from value.values()
        elif isinstance(value, list | tuple):
            yield from value
        else:
            yield value


def usual_frames(policy: Policy) -> int:
    """As many frames as the policy, or one that it wraps, scanned in training; or else 12."""
    for each in parts(policy):
        settings = getattr(each, "settings", {})
        if "scan_pixels" in settings and "frames" in settings:  # they are a codec's
            return settings["frames"]
    return FRAMES


class _Backend(Chat):
    """Supplies what a class with a `reply` method would have had from `Chat`."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.settings = {"kind": type(backend).__name__}
        for name in ("reply", "seen_size", "settings", "models", "coordinates"):
            setattr(self, name, getattr(backend, name, getattr(self, name)))


class _Described:
    """Supplies the `settings` and `models` that a policy lacks, from what it was made with."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        self.scan, self.verify = policy.scan, policy.verify
        self.reselect, self.ground = policy.reselect, policy.ground
        if hasattr(policy, "advisor"):
            self.advisor = policy.advisor
        given = {name: getattr(policy, name, None) for name in _arguments(policy)}
        plain = {name: v for name, v in given.items() if isinstance(v, int | float)}  # no secrets
        self.settings = getattr(policy, "settings", {"kind": type(policy).__name__} | plain)
        self.models = {
            name: revision
            for each in parts(policy)
            for name, revision in getattr(each, "models", {}).items()
        }


def _arguments(policy: object) -> list[str]:
    return list(inspect.signature(type(policy).__init__).parameters)
