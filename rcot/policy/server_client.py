"""The connection to an OpenAI-compatible server: its URL and key, its models, and its errors."""

import os
import re
from typing import Any
from urllib.parse import unquote, urlsplit

import openai

from rcot.runtime.errors import InputError, PolicyError

RETRIES = 2  # after a time-out, a lost connection, 429 or 5xx, with the client's back-off
CONNECT_TIMEOUT = 10.0
# Gemini refuses a key with a status of 400, so only its words show what is wrong.
BAD_KEY = re.compile(
    r"API_KEY_INVALID|API key (not valid|not found|expired)|(valid|incorrect) API key"
    r"|invalid Authorization header",
    re.IGNORECASE,
)


class Refused(PolicyError):
    """The server will not take this request as it stands. `said` is its whole answer."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said


class ServerClient:
    """One model on one server. Making it checks that the server is up, before any work is done.

    Args:
        spec: The API's base URL, then `#MODEL` if the server offers more than one.
        timeout: The wait for one reply, in seconds.
    """

    def __init__(self, spec: str, timeout: float) -> None:
        self.url, wanted = _parse(spec)
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has")
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",  # local servers need none, but the client insists
            timeout=openai.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
            max_retries=RETRIES,
        )
        self._cards = self._list_models(needed=not wanted)
        if not wanted and len(self._cards) != 1:
            names = ", ".join(list(self._cards)[:8]) or "none"
            raise InputError(f"{self.url}: name the model as URL#MODEL (it lists: {names})")
        self.model = wanted or next(iter(self._cards))

    @property
    def window(self) -> int | None:
        """How many tokens a question and its reply may have together, if the server says."""
        for card in self._own_cards():
            if isinstance(card.get("max_model_len"), int):
                return int(card["max_model_len"])
        return None

    @property
    def names(self) -> list[str]:
        """Every name of the model. What the server has loaded comes before what it calls that."""
        cards = self._own_cards()
        loaded = [str(card["root"]) for card in cards if card.get("root")]
        listed = [str(card["id"]) for card in cards]
        return [*loaded, *listed, self.model]

    def complete(self, content: list[dict[str, Any]], fields: dict[str, Any]) -> Any:
        """The server's completion of one message.

        Raises `InputError` if no request can succeed, and `PolicyError` if this one did not.
        """
        try:
            return self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "user", "content": content}],  # type: ignore[list-item, misc]
                extra_body=fields,
            )
        except (openai.APIError, ValueError) as error:
            # Each is raised `from None`, because the client's own error may quote the key.
            cause = self._explain(error)
            if _refuses_key(error) or isinstance(error, openai.PermissionDeniedError):
                raise InputError(cause) from None
            if isinstance(error, openai.NotFoundError):
                raise InputError(f"{cause}; is {self.model} served there?") from None
            if isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError):
                raise Refused(cause, error.response.text) from None
            raise PolicyError(cause) from None

    def hide_key(self, text: str) -> str:
        """Servers can quote the key back. A very short one is a placeholder, such as EMPTY."""
        if len(self._key) <= 5:
            return text
        return text.replace(self._key, "[key]")

    def _list_models(self, needed: bool) -> dict[str, dict[str, Any]]:
        """What the server says of each model, by its name."""
        try:
            listing = self._client.models.with_raw_response.list(timeout=CONNECT_TIMEOUT)
            return {str(card["id"]): card for card in listing.http_response.json()["data"]}
        except (openai.APIError, ValueError, LookupError, TypeError) as error:
            cause = self._explain(error)
            if _refuses_key(error) or isinstance(error, openai.APIConnectionError):
                raise InputError(cause) from None
            if needed:
                raise InputError(
                    f"{cause} when asked for its models; name one as URL#MODEL"
                ) from None
            return {}  # not every server can list its models

    def _own_cards(self) -> list[dict[str, Any]]:
        """The model's entry in the server's list. For vLLM's adapters, their base's comes first."""
        card = self._cards.get(self.model)
        if card is None:
            return []
        base = self._cards.get(str(card.get("parent")))
        return [base, card] if base else [card]

    def _explain(self, error: Exception) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"{self.url} timed out {RETRIES + 1} times"
        if isinstance(error, openai.APIConnectionError):
            return f"cannot reach {self.url}; is the server running?"
        if _refuses_key(error):
            return f"{self.url} refused the key; set OPENAI_API_KEY"
        if isinstance(error, openai.APIStatusError):
            message = error.body.get("message") if isinstance(error.body, dict) else None
            said = self.hide_key(str(message or error.response.text))
            detail = " ".join(said.split())[:300]
            return f"{self.url} answered {error.status_code} ({detail or 'no details'})"
        return f"{self.url} did not answer as an OpenAI-compatible server"


def _refuses_key(error: Exception) -> bool:
    if isinstance(error, openai.BadRequestError | openai.PermissionDeniedError):
        return bool(BAD_KEY.search(error.response.text))
    return isinstance(error, openai.AuthenticationError)


def _parse(spec: str) -> tuple[str, str]:
    """The API's base URL, and the model that follows its #."""
    try:
        url = urlsplit(spec)
        valid = bool(url.hostname) and url.port != 0 and url.netloc.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise InputError("the policy's URL is not valid; it looks like http://localhost:8000/v1")
    if "@" in url.netloc or url.query:
        raise InputError("the policy's URL holds a login or query; put the key in OPENAI_API_KEY")
    path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return f"{url.scheme}://{url.netloc}{path}", unquote(url.fragment)
