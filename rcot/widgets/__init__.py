"""Live views for JupyterLab. Needs the `notebooks` extra."""

from rcot.widgets.browser import RunBrowser
from rcot.widgets.playground import Playground
from rcot.widgets.reward import RewardExplorer
from rcot.widgets.viewer import GroupViewer, Viewer

__all__ = ["GroupViewer", "Playground", "RewardExplorer", "RunBrowser", "Viewer"]
