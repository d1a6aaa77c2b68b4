"""The two ways a run goes wrong. Anything else that is raised is a bug."""

import importlib.util


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it and says why.

    >>> try:
    ...     video = rcot.Video("missing.mp4")
    ... except rcot.InputError as error:
    ...     message = str(error)
    """


class UnusableExample(InputError):
    """This query or video cannot be used with these settings, though the next one may be."""


class MissingExtra(InputError, ImportError):
    """A part of rcot was used without the packages that it needs."""


class PolicyError(RuntimeError):
    """The policy gave no usable answer, so the outcome is `failed`, never `absent`.

    Raise it from a policy of your own, with the cause as its message.

    >>> error = rcot.PolicyError("the detector timed out")
    """


class UnusableReplies(PolicyError):
    """The model did answer, but never in a form that could be read."""


def require(extra: str, *packages: str) -> None:
    """Raise `MissingExtra` unless these packages, which come with this extra, are installed."""
    for package in packages:
        if not importlib.util.find_spec(package):
            raise MissingExtra(
                f"{package} is missing; install the extra, as in `pip install '.[{extra}]'`"
            )


def first_line(error: BaseException) -> str:
    """The gist of a library's error, short enough for a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__
