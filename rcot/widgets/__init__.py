"""Live views for JupyterLab."""

# ruff: noqa: E402
from rcot.runtime.errors import require

require("notebooks", "anywidget", "ipywidgets", "matplotlib")

from rcot.widgets.browser import RunBrowser
from rcot.widgets.playground import Playground
from rcot.widgets.reward import RewardExplorer
from rcot.widgets.rollouts import RolloutViewer
from rcot.widgets.viewer import GroupViewer, Viewer

__all__ = ["GroupViewer", "Playground", "RewardExplorer", "RolloutViewer", "RunBrowser", "Viewer"]
