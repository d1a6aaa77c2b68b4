"""Muon (Jordan et al., 2024) for a model's inner matrices, with AdamW for the rest."""

from collections.abc import Callable
from typing import Any

import torch


class Muon(torch.optim.AdamW):
    """torch.optim.Muon computes in bf16, which many processors only emulate; this keeps fp32."""

    def __init__(self, model: torch.nn.Module, lr: float) -> None:
        inner: list[torch.Tensor] = []
        rest: list[torch.Tensor] = []
        for name, weight in model.named_parameters():
            if weight.requires_grad:
                is_inner = weight.ndim > 1 and not ("embed_tokens" in name or "lm_head" in name)
                (inner if is_inner else rest).append(weight)
        groups: list[dict[str, Any]] = [{"params": rest}, {"params": inner}]
        super().__init__(groups, lr=lr, betas=(0.9, 0.98), weight_decay=0.0, foreach=True)

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        group = self.param_groups[1]
        by_shape: dict[torch.Size, list[tuple[torch.Tensor, torch.Tensor]]] = {}
        for weight in group["params"]:
            if weight.grad is not None:
                state = self.state[weight]
                state.setdefault("step", torch.tensor(0.0))  # AdamW expects one when it reloads
                momentum = state.setdefault("momentum", torch.zeros_like(weight))
                update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.1), 0.9).flatten(1)
                by_shape.setdefault(update.shape, []).append((weight, update))
                weight.grad = None  # so that AdamW leaves it alone
        for shape, pairs in by_shape.items():
            rate = group["lr"] * 0.2 * max(shape) ** 0.5  # as large a step as AdamW's
            updates = _orthogonalise(torch.stack([update for _, update in pairs]))
            for (weight, _), update in zip(pairs, updates, strict=True):
                weight.sub_(update.reshape(weight.shape), alpha=rate)
        return super().step(closure)


def _orthogonalise(matrices: torch.Tensor) -> torch.Tensor:
    """Bring every singular value near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x
