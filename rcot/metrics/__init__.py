"""Scores, as pure functions."""

from rcot.metrics.masks import j_and_f

__all__ = ["j_and_f"]
