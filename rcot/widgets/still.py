"""What a saved notebook shows in a widget's place."""

from typing import Any

from matplotlib.figure import Figure

from rcot.render.stills import png


class WithStill:
    """Adds a PNG of `still` to a widget's display. List it before the widget's class as a base."""

    def still(self) -> Figure:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"  # a widget's own would spell out its whole state

    def _repr_mimebundle_(self, **options: Any) -> Any:
        bundle = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        data = bundle[0] if isinstance(bundle, tuple) else bundle
        return {**data, "text/plain": repr(self), "image/png": png(self.still())}
