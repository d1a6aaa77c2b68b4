"""A prompt and all of its replies in one row of a batch, kept apart by the attention mask."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import LogitsProcessorList, StoppingCriteriaList

Inputs = Mapping[str, Tensor]  # prompts padded on the left, with their `position_ids`
PADDING = -100


def as_batch(prompts: Sequence[Inputs], pad_token_id: int, backbone: Any) -> dict[str, Tensor]:
    """Single prompts as the `Inputs` of `sample` and `pack`. `backbone` gives the positions."""
    batch = {}
    for key in ("pixel_values", "image_grid_thw"):
        tensors = [prompt[key] for prompt in prompts if key in prompt]
        if tensors:  # a tool's prompt may have no picture
            batch[key] = torch.cat(tensors)
    for key in ("input_ids", "attention_mask", "mm_token_type_ids"):
        batch[key] = pad_sequence(
            [prompt[key][0] for prompt in prompts],
            batch_first=True,
            padding_value=pad_token_id if key == "input_ids" else 0,
            padding_side="left",
        )
    batch["position_ids"], _ = backbone.get_rope_index(**batch)
    del batch["mm_token_type_ids"]  # which only the positions needed
    return batch


def sample(
    model: Any,
    input_ids: Tensor,
    logits_processor: LogitsProcessorList,
    stopping_criteria: StoppingCriteriaList,
    prompts: Inputs,
    owner: Tensor,
    **_: Any,
) -> Tensor:
    """A sampling loop for transformers' `generate`, which runs each distinct prompt only once.

    `input_ids` has a row for each reply, and reply n answers the prompt `owner[n]`. The model sees
    a row for each prompt, in which each of its replies has a lane. A step appends one token in
    every lane, and a token attends only to the prompt and to its own lane. A row is dropped once
    all its replies have ended. In the result, what follows a reply's end means nothing.
    """
    # Cache all of each prompt but its last token, with which every lane begins.
    head = {key: prompts[key][..., :-1] for key in ("input_ids", "attention_mask", "position_ids")}
    cache = model(**{**prompts, **head}, use_cache=True, logits_to_keep=1).cache

    same_prompt = owner[:, None] == owner
    lane = same_prompt.tril(-1).sum(1)  # for each reply, how many earlier ones have its prompt
    lanes = int(lane.max()) + 1
    same_lane = torch.eye(lanes, dtype=torch.bool, device=owner.device)

    tokens = prompts["input_ids"][:, -1:].repeat(1, lanes)  # prompts x lanes
    positions = prompts["position_ids"][..., -1:].repeat(1, 1, lanes)  # 3 x prompts x lanes
    sees = head["attention_mask"].bool()[:, None].expand(-1, lanes, -1)  # rows x lanes x tokens
    rows = owner.unique()  # the prompts that are still in the batch
    unfinished = torch.ones_like(owner, dtype=torch.bool)

    while unfinished.any():
        is_needed = torch.isin(rows, owner[unfinished])
        if not is_needed.all():
            rows = rows[is_needed]
            sees = sees[is_needed]
            cache.batch_select_indices(is_needed)

        sees = torch.cat([sees, same_lane.expand(len(rows), -1, -1)], dim=2)
        output = model(
            input_ids=tokens[rows],
            position_ids=positions[:, rows],
            attention_mask=_additive_mask(sees, model.dtype),
            cache=cache,
            use_cache=True,
        )
        # A reply whose row was dropped has ended, so it may read any other row.
        row_of_reply = torch.searchsorted(rows, owner) % len(rows)
        logits = output.logits[row_of_reply, lane].float()
        chosen = logits_processor(input_ids, logits).softmax(-1).multinomial(1)

        input_ids = torch.cat([input_ids, chosen], dim=1)
        unfinished &= ~stopping_criteria(input_ids, None)
        tokens[owner, lane] = chosen[:, 0]
        positions = positions + 1
    return input_ids


def pack(
    prompts: Inputs, owner: Tensor, replies: Tensor, dtype: torch.dtype
) -> tuple[dict[str, Tensor], tuple[Tensor, Tensor]]:
    """The model's inputs for scoring replies, and an index that finds their tokens in its output.

    Replies that begin alike share those columns, so a row holds a tree. Each token attends to the
    prompt and to its own branch, at the position that it would have if its reply stood alone.

    Args:
        prompts: The distinct prompts.
        owner: For each reply, the index of its prompt.
        replies: Their token ids, filled up with PADDING on the right.
        dtype: The model's, which its attention mask must have.
    """
    prompt_ids = prompts["input_ids"]
    # A column holds the token before the one that it predicts, so the tree begins in the column
    # of the prompt's last token.
    tree_start = prompt_ids.shape[1] - 1
    nodes, tree_size = _tree_nodes(owner, replies)
    columns = tree_start + nodes  # replies x tokens

    is_token = replies != PADDING
    reply_index, token_index = is_token.nonzero(as_tuple=True)
    cells = (owner[reply_index], columns[reply_index, token_index])  # each token's row and column

    last_prompt_tokens = prompt_ids[:, -1:]
    previous_tokens = torch.cat([last_prompt_tokens[owner], replies[:, :-1]], dim=1)
    tokens = torch.cat([prompt_ids[:, :-1], last_prompt_tokens.expand(-1, tree_size)], dim=1)
    tokens[cells] = previous_tokens[is_token]

    labels = torch.full_like(tokens, PADDING)
    labels[cells] = replies[is_token]

    depths = torch.zeros_like(tokens)
    depths[cells] = token_index
    all_columns = torch.arange(tree_start + tree_size, device=replies.device)
    positions = prompts["position_ids"][..., all_columns.clamp(max=tree_start)] + depths

    is_prompt = torch.nn.functional.pad(prompts["attention_mask"][:, :-1], (0, tree_size)).bool()
    sees = _tree_attention(is_prompt, owner, columns, is_token)
    inputs = {
        **prompts,
        "input_ids": tokens,
        "shift_labels": labels,
        "position_ids": positions,
        "attention_mask": _additive_mask(sees, dtype),
    }
    return inputs, (owner[:, None], columns)


def _tree_nodes(owner: Tensor, replies: Tensor) -> tuple[Tensor, int]:
    """Each token's node in the prefix tree of its prompt's replies, and the largest tree's size."""
    trees: dict[int, dict[tuple[int, int], int]] = {}  # for each prompt: (parent, token) -> node
    paths = []
    for prompt, reply in zip(owner.tolist(), replies.tolist(), strict=True):
        tree = trees.setdefault(prompt, {})
        node = -1  # the root
        path = []
        for token in reply:
            if token == PADDING:
                path.append(0)  # any node will do, since the caller masks padding
                continue
            node = tree.setdefault((node, token), len(tree))
            path.append(node)
        paths.append(path)
    largest = max(len(tree) for tree in trees.values())
    return torch.tensor(paths, device=replies.device), max(largest, 1)


def _tree_attention(is_prompt: Tensor, owner: Tensor, columns: Tensor, is_token: Tensor) -> Tensor:
    """Which column attends to which, in each row: to itself, the prompt, and its reply so far."""
    all_columns = torch.arange(is_prompt.shape[1], device=columns.device)
    is_itself = all_columns[:, None] == all_columns
    is_not_later = all_columns[:, None] >= all_columns
    sees = is_itself | (is_prompt[:, None] & is_not_later)

    token_pairs = (is_token[:, :, None] & is_token[:, None]).tril()  # within each reply
    reply, later, earlier = token_pairs.nonzero(as_tuple=True)
    sees[owner[reply], columns[reply, later], columns[reply, earlier]] = True
    return sees


def _additive_mask(sees: Tensor, dtype: torch.dtype) -> Tensor:
    """The mask as the model adds it to attention's logits: 0, or the lowest number there is."""
    is_hidden = ~sees[:, None]  # the same for every head
    return is_hidden.to(dtype) * torch.finfo(dtype).min
