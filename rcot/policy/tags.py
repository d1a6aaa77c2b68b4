"""A reply's tags, such as <think>, are its own text, whatever the tokenizer or template does."""

import json
import re
from dataclasses import dataclass
from typing import Any

from llguidance import LLTokenizer, TokenizerWrapper
from llguidance.hf import from_tokenizer

OWN_TAGS = ("think", "description", "summary", "time", "caption", "answer")
THINK = "<think>"

# A reply whose sections any template for thinking would move, drop or add to.
_PROBE = "<summary>1</summary>\n<think>2</think>\n<answer>PROBE</answer>"

# It renders all but a final reply by the model's own template, and then that reply as it is.
_WHOLE_REPLIES = """\
{%- set replying = messages[-1].role == "assistant" -%}
{%- set rendered -%}
{%- with messages = messages[:-1] if replying else messages,
         add_generation_prompt = replying or add_generation_prompt -%}
@TEMPLATE@
{%- endwith -%}
{%- endset -%}
{%- set opening = @OPENING@ -%}
{{- rendered[:-(opening | length)] if opening and rendered.endswith(opening) else rendered -}}
{%- if replying -%}
{%- set content = messages[-1].content -%}
{{- content if content is string else content | map(attribute="text") | join -}}
{{- @ENDING@ -}}
{%- endif -%}"""


def control_tokens(tokenizer: Any, config: Any) -> dict[int, str]:
    """The special tokens that are no part of a reply's text, by id.

    A tokenizer may mark a tag as special too. A tag is one of rcot's own or one of a pair, such as
    <plan> and </plan>, that has no role in the tokenizer or the model, as <s> and <img> may have.
    """
    added = tokenizer.added_tokens_decoder
    spellings = {token.content for token in added.values()}
    named = [text for text in tokenizer.special_tokens_map.values() if isinstance(text, str)]
    for key, value in config.to_dict().items():
        if key.endswith(("_token_id", "_token_index")) and isinstance(value, int):
            named.append(str(added.get(value)))

    def is_tag(text: str) -> bool:
        match = re.fullmatch(r"</?([\w-]+)>", text)
        if not match:
            return False
        pair = {f"<{match[1]}>", f"</{match[1]}>"}
        return match[1] in OWN_TAGS or (pair <= spellings and pair.isdisjoint(named))

    special = {id_: token.content for id_, token in added.items() if token.special}
    return {id_: text for id_, text in special.items() if not is_tag(text)}


def grammar_vocabulary(tokenizer: Any, control: set[int], ends: set[int]) -> LLTokenizer:
    """The tokenizer as llguidance takes it, with every added token but the `control` ones as text.

    llguidance itself takes any added token in angle brackets as special, and no text in a grammar
    matches a special token.
    """
    stock = from_tokenizer(tokenizer, eos_token=sorted(ends))
    special = control | ends
    spelt = {id_: token.content for id_, token in tokenizer.added_tokens_decoder.items()}
    if not any(stock.is_special_token(id_) for id_ in spelt.keys() - special):
        return stock

    tokens = [stock.decode_bytes([id_]) for id_ in range(stock.vocab_size)]
    for id_, text in spelt.items():
        tokens[id_] = text.encode()
    spelling = _Spelling(stock, tokens, sorted(special), min(ends))
    return LLTokenizer(TokenizerWrapper(spelling), eos_token=sorted(ends))


@dataclass(frozen=True)
class _Spelling:
    """What llguidance's `TokenizerWrapper` reads."""

    stock: LLTokenizer
    tokens: list[bytes]
    special_token_ids: list[int]
    eos_token_id: int
    bos_token_id: None = None

    def __call__(self, text: bytes) -> list[int]:
        return self.stock.tokenize_bytes(text)


def keep_replies_whole(processor: Any) -> str:
    """Stop the chat template from writing any part of a reply, or rewriting one.

    A template for thinking may open <think> in the prompt, and may move or drop the thought of a
    reply that is to be learnt. Returns the text that it opened a reply with, if any.
    """
    template = processor.chat_template
    if not isinstance(template, str) or "think" not in template:
        return ""

    def turn(role: str, text: str) -> dict[str, Any]:
        return {"role": role, "content": [{"type": "text", "text": text}]}

    question = turn("user", "?")
    prompt = processor.apply_chat_template([question], add_generation_prompt=True, tokenize=False)
    exchange = processor.apply_chat_template([question, turn("assistant", _PROBE)], tokenize=False)
    opened = re.search(rf"{THINK}\s*\Z", prompt)
    if not opened and exchange.startswith(prompt + _PROBE):
        return ""

    opening = opened[0] if opened else ""
    _, answer, ending = exchange.rpartition("PROBE</answer>")
    if not answer:  # the template shows no replies at all
        ending = processor.tokenizer.eos_token
    wrapped = _WHOLE_REPLIES.replace("@OPENING@", json.dumps(opening))
    wrapped = wrapped.replace("@ENDING@", json.dumps(ending, ensure_ascii=False))
    # Jinja drops a template's last line break. The comments keep all its other white space.
    inner = "{# start #}" + template.removesuffix("\n") + "{# end #}"
    processor.chat_template = wrapped.replace("@TEMPLATE@", inner)
    return opening
