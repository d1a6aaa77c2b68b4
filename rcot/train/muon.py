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
            if not weight.requires_grad:
                continue
            is_embedding_or_head = "embed_tokens" in name or "lm_head" in name
            if weight.ndim > 1 and not is_embedding_or_head:
                inner.append(weight)
            else:
                rest.append(weight)
        groups: list[dict[str, Any]] = [{"params": rest}, {"params": inner}]
        super().__init__(groups, lr=lr, betas=(0.9, 0.98), weight_decay=0.0, foreach=True)

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        inner = self.param_groups[1]
        # Matrices of one shape are orthogonalised together, as a batch.
        by_shape: dict[torch.Size, list[tuple[torch.Tensor, torch.Tensor]]] = {}
        for weight in inner["params"]:
            if weight.grad is None:
                continue
            update = self._with_momentum(weight, weight.grad).flatten(1)
            by_shape.setdefault(update.shape, []).append((weight, update))
            weight.grad = None  # so that AdamW leaves it alone

        for shape, pairs in by_shape.items():
            rate = inner["lr"] * 0.2 * max(shape) ** 0.5  # as large a step as AdamW's
            updates = _orthogonalise(torch.stack([update for _, update in pairs]))
            for (weight, _), update in zip(pairs, updates, strict=True):
                weight.sub_(update.reshape(weight.shape), alpha=rate)
        return super().step(closure)

    def _with_momentum(self, weight: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
        """Update the weight's momentum, and return the direction of Nesterov's method."""
        state = self.state[weight]
        state.setdefault("step", torch.tensor(0.0))  # AdamW expects one when it reloads
        momentum = state.setdefault("momentum", torch.zeros_like(weight))
        momentum.lerp_(gradient, 0.1)  # 0.9 * momentum + 0.1 * gradient
        return gradient.lerp(momentum, 0.9)


def _orthogonalise(matrices: torch.Tensor) -> torch.Tensor:
    """Bring every singular value near 1, by five Newton-Schulz steps."""
    _, rows, columns = matrices.shape
    if rows > columns:  # the transpose has a smaller Gram matrix
        return _orthogonalise(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x
