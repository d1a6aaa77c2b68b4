"""What ties a notebook to dvc.yaml and params.yaml."""

from rcot.errors import require
from rcot.pipeline.stage import Stage

require("train", "dvc", "papermill")

__all__ = ["Stage"]
