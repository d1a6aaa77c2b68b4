"""The language model that turns a query into a plan. It never sees the video."""

import re
import time
from collections.abc import Sequence
from importlib import resources

from rcot.policy.chat import BatchChat
from rcot.policy.replies import MalformedReply
from rcot.policy.tracks.language import other_language
from rcot.policy.tracks.plan import Plan, PlanForm
from rcot.policy.tracks.shipped import SHIPPED, ConvertedChat
from rcot.runtime import int8
from rcot.runtime.cache import cached
from rcot.runtime.errors import PolicyError, UnusableExample
from rcot.runtime.options import TIMEOUT
from rcot.trace import Call

MAX_TOKENS = 96
MAX_SERVED_TOKENS = 4096  # a served model may think before it answers


class Planner:
    """Writes the plan for a query.

    A model that rcot trained reads the bare query. Any other is first told the language of plans,
    with examples.

    Args:
        chat: The model. `Planner.load` makes one from a name.

    >>> planner = Planner.load()
    >>> plan = planner.plan("the dog that jumps first", calls=[])
    """

    def __init__(self, chat: BatchChat) -> None:
        self.chat = chat
        self.taught = getattr(chat, "bare", False)
        self.max_new_tokens = MAX_TOKENS if getattr(chat, "is_local", False) else MAX_SERVED_TOKENS

    @staticmethod
    def load(spec: str = SHIPPED, timeout: float = TIMEOUT) -> "Planner":
        """Load a planner.

        Args:
            spec: A folder, a hub name or a server's URL. The default comes with rcot.
            timeout: How many seconds to wait for a server.
        """
        if re.match(r"https?://", spec, re.I):
            from rcot.policy.served import ServedChat

            return Planner(ServedChat(spec, timeout))
        if spec == SHIPPED and int8.pick_runtime() != int8.TORCH:
            return Planner(ConvertedChat())
        from rcot.policy.tracks.text_chat import load_chat

        return Planner(load_chat(spec))

    def question(self, query: str) -> str:
        if self.taught:
            return query.lower() if query.isupper() or query.istitle() else query
        rules = resources.files(__package__).joinpath("instructions.txt").read_text("utf-8")
        return f"{rules}\nQuery: {query}\nPlan:"

    def write(self, queries: Sequence[str]) -> Sequence[str | Exception]:
        """The model's reply to each query, not yet parsed, or the error that took its place."""
        messages = [[self.question(query)] for query in queries]
        return self.chat.replies(messages, self.max_new_tokens, form=self._form(queries))

    def _form(self, queries: Sequence[str]) -> PlanForm:
        """A taught model was shown only phrases that it could copy, and is held to those."""
        return PlanForm(tuple(map(self.question, queries)) if self.taught else ())

    def plan(self, query: str, calls: list[Call]) -> Plan:
        """The plan for the query. The exchange is added to `calls`, even if it cannot be read."""
        started = time.perf_counter()
        error = None
        self._check_language(query)
        reply = self._reply(query)
        try:
            if getattr(reply, "cut_off", False):
                raise MalformedReply("it was cut off; try a shorter query")
            return Plan.parse(reply)
        except MalformedReply as fault:
            error = str(fault)
            raise PolicyError(f"the plan {reply[:200]!r} cannot be read: {fault}") from fault
        finally:
            call = Call(
                step="scan",
                frames=(),
                prompt=self.question(query),
                reply=str(reply),
                seconds=time.perf_counter() - started,
                error=error,
                tokens=getattr(reply, "tokens", None),
                constrained=not getattr(reply, "schema_refused", False),
                notes=getattr(reply, "notes", ()),
            )
            calls.append(call)

    def _check_language(self, query: str) -> None:
        language = other_language(query) if self.taught else None
        if language:
            raise UnusableExample(
                f"the query {query!r} seems to be in {language}; write it in English, "
                "or give --plan or a planner that reads it"
            )

    def _reply(self, query: str) -> str:
        """A saved language model's replies are kept on disk. A server's model may change."""

        def ask() -> str:
            (reply,) = self.write([query])
            if isinstance(reply, Exception):
                raise reply
            return reply

        if not getattr(self.chat, "repeatable", False):
            return ask()
        grammar = self._form([query]).grammar(self.max_new_tokens)
        asked = (self.question(query), grammar, str(self.max_new_tokens))
        return cached(("plan", repr(self.chat.models), *asked), ask)
