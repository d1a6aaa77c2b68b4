"""What ties a notebook to dvc.yaml and params.yaml."""

from rcot.pipeline.stage import Stage

__all__ = ["Stage"]
