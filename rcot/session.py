"""What stays loaded between calls, and how to let go of it."""

import gc
import sys
from contextlib import ExitStack
from typing import Any

from rcot import inference, tracking
from rcot.runtime.keeping import DEFAULT, Caches, keeping_in
from rcot.video.masks import Masks


class Session:
    """Owns the loaded models and what is known of recent videos, so that further calls are quick.

    Inside `with`, every call of rcot's uses this session, and the end of the block closes it.
    Outside one, calls use `rcot.default_session`, which you can close too. A result stays usable
    after its session is closed.

    >>> with rcot.Session() as session:
    ...     video = rcot.Video("dogs.mp4")
    ...     first = session.segment(video, "the dog that jumps first")
    ...     second = session.segment(video, "the woman")
    """

    def __init__(self) -> None:
        self._caches: Caches = {}
        self._block = ExitStack()

    def segment(self, *arguments: Any, **options: Any) -> Any:
        """As `rcot.segment`."""
        with keeping_in(self._caches):
            return inference.segment(*arguments, **options)

    def ask(self, *arguments: Any, **options: Any) -> Any:
        """As `rcot.ask`."""
        with keeping_in(self._caches):
            return inference.ask(*arguments, **options)

    def track(self, *arguments: Any, **options: Any) -> Masks:
        """As `rcot.track`."""
        with keeping_in(self._caches):
            return tracking.track(*arguments, **options)

    def close(self) -> None:
        """Free the models and videos that nothing else holds. A later call loads them again."""
        self._caches.clear()
        gc.collect()
        if "torch" in sys.modules:  # or there is nothing on a GPU, and no need to import it
            sys.modules["torch"].cuda.empty_cache()

    def __enter__(self) -> "Session":
        self._block.enter_context(keeping_in(self._caches))
        return self

    def __exit__(self, *_: object) -> None:
        self._block.close()
        self.close()


# What calls use outside any `with Session()` block.
default_session = Session()
default_session._caches = DEFAULT
