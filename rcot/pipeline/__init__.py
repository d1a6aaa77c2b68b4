"""What ties a notebook to dvc.yaml and params.yaml, and the runner of experiments."""

from rcot.pipeline.stage import Stage

__all__ = ["Stage"]
