"""A prompt and all of its replies in one row of a batch, kept apart by the attention mask."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessorList, StoppingCriteriaList

Inputs = Mapping[str, Tensor]  # prompts padded on the left, with their `position_ids`
PADDING = -100


def sample(
    model: Any,
    input_ids: Tensor,
    logits_processor: LogitsProcessorList,
    stopping_criteria: StoppingCriteriaList,
    prompts: Inputs,
    owner: Tensor,
    **_: Any,
) -> Tensor:
    """A loop for transformers' `generate`. Row n of `input_ids` is the prompt `owner[n]`.

    Each step adds one token of every reply to its prompt's row, which is dropped when all have
    ended. What follows a reply's end means nothing.
    """
    head = {key: prompts[key][..., :-1] for key in ("input_ids", "attention_mask", "position_ids")}
    cache = model(**{**prompts, **head}, use_cache=True, logits_to_keep=1).cache
    lane = (owner[:, None] == owner).tril(-1).sum(1)  # a reply's place among its prompt's
    own = torch.eye(int(lane.max()) + 1, dtype=torch.bool, device=owner.device)
    tokens = prompts["input_ids"][:, -1:].repeat(1, len(own))
    positions = prompts["position_ids"][..., -1:].repeat(1, 1, len(own))
    sees = head["attention_mask"].bool()[:, None].expand(-1, len(own), -1)
    rows, going = owner.unique(), torch.ones_like(owner, dtype=torch.bool)
    while going.any():
        if not (kept := torch.isin(rows, owner[going])).all():
            rows, sees = rows[kept], sees[kept]
            cache.batch_select_indices(kept)
        sees = torch.cat([sees, own.expand(len(rows), -1, -1)], 2)
        logits = model(
            input_ids=tokens[rows],
            position_ids=positions[:, rows],
            attention_mask=_additive(sees, model.dtype),
            cache=cache,
            use_cache=True,
        ).logits[torch.searchsorted(rows, owner) % len(rows), lane]
        chosen = logits_processor(input_ids, logits.float()).softmax(-1).multinomial(1)
        input_ids = torch.cat([input_ids, chosen], 1)
        going &= ~stopping_criteria(input_ids, None)
        tokens[owner, lane], positions = chosen[:, 0], positions + 1
    return input_ids


def pack(
    prompts: Inputs, owner: Tensor, replies: Tensor, dtype: torch.dtype
) -> tuple[dict[str, Tensor], tuple[Tensor, Tensor]]:
    """The inputs that score `replies`, each after the prompt `owner[n]`; and its tokens' places.

    Replies that begin alike share those places, so a row holds a tree. Each token sees the prompt
    and its own branch, at the position that it would have alone.
    """
    ids, device = prompts["input_ids"], replies.device
    start, real = ids.shape[1] - 1, replies != PADDING
    trees: list[dict[tuple[int, int], int]] = [{} for _ in ids]  # (parent, token) -> place
    paths = []
    for row, reply in zip(owner.tolist(), replies.tolist(), strict=True):
        tree, path = trees[row], [-1]
        for token in reply:
            path.append(0 if token == PADDING else tree.setdefault((path[-1], token), len(tree)))
        paths.append(path[1:])
    size, places = max(1, *map(len, trees)), start + torch.tensor(paths, device=device)
    reply, step = real.nonzero(as_tuple=True)
    at = owner[reply], places[reply, step]

    # A place holds the token before the one that it predicts: at first, the prompt's last.
    tokens = torch.cat([ids[:, :-1], ids[:, -1:].expand(-1, size)], 1)
    tokens[at] = torch.cat([ids[owner, -1:], replies[:, :-1]], 1)[real]
    labels, depth = torch.full_like(tokens, PADDING), torch.zeros_like(tokens)
    labels[at], depth[at] = replies[real], step
    every = torch.arange(start + size, device=device)
    positions = prompts["position_ids"][..., every.clamp(max=start)] + depth

    given = torch.nn.functional.pad(prompts["attention_mask"][:, :-1], (0, size)).bool()
    sees = (given[:, None] & (every[:, None] >= every)) | (every[:, None] == every)
    reply, later, earlier = (real[:, :, None] & real[:, None]).tril().nonzero(as_tuple=True)
    sees[owner[reply], places[reply, later], places[reply, earlier]] = True
    packed = {"input_ids": tokens, "shift_labels": labels, "position_ids": positions}
    return {**prompts, **packed, "attention_mask": _additive(sees, dtype)}, (owner[:, None], places)


def _additive(sees: Tensor, dtype: torch.dtype) -> Tensor:
    return (~sees[:, None]).to(dtype) * torch.finfo(dtype).min
