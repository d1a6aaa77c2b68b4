"""The nano model's pretraining losses."""

from typing import Any

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from rcot.policy.nano import GRID
from rcot.train.nano.batches import IGNORED, Pictures, Questions
from rcot.train.nano.lessons import CLASSES, REMEMBERED, SEEN
from rcot.train.nano.model import IDS, IMAGE

Losses = dict[str, torch.Tensor]


class ProbedModel(nn.Module):
    """The model, with two linear probes on its image tokens that are thrown away afterwards.

    Only a few tokens of a reply depend on the picture. The probes have a label for every image
    token, and so teach far more for each frame drawn.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.soft = model, _soft_targets(model.lm_head.out_features)
        width = model.config.text_config.hidden_size
        self.sees = nn.Linear(model.model.visual.merger.hidden_size, sum(CLASSES[SEEN]))
        self.remembers = nn.Linear(width, sum(CLASSES[REMEMBERED]))

    def vision(self, small: Pictures, large: Pictures) -> Losses:
        """What is in each cell of a frame, and where."""
        encoder, both, hidden = self.model.model.visual, (small, large), []
        # The probe reads the last hidden layer, so that its growing logits stay out of the tokens.
        with encoder.merger.mlp[-1].register_forward_pre_hook(lambda _, x: hidden.append(x[0])):
            tokens = torch.cat([encoder(p.pixels, grid_thw=p.grid).pooler_output for p in both])
        classes, boxes = torch.cat([p.classes for p in both]), torch.cat([p.boxes for p in both])
        code = _code(classes[:, SEEN], boxes)
        errors = tokens - nn.functional.pad(code, (0, tokens.shape[1] - code.shape[1]))
        return {
            "looks": _classify(self.sees(torch.cat(hidden)), classes[:, SEEN], CLASSES[SEEN]),
            "tokens": errors.norm(dim=1).mean(),
        }

    def language(self, clips: Questions, frames: Questions) -> Losses:
        """The replies, and what earlier frames say of each cell."""
        clip_loss, middle = self.read(clips)
        guess = self.remembers(nn.functional.rms_norm(middle, middle.shape[-1:]))
        memory = _classify(guess, clips.classes[:, REMEMBERED], CLASSES[REMEMBERED])
        return {"clips": clip_loss, "frames": self.read(frames)[0], "memory": 0.2 * memory}

    def read(self, batch: Questions) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss on the replies, and the image tokens halfway up the model."""
        text = batch.text
        pictured, replied = text.ids == IDS[IMAGE], text.labels != IGNORED
        embeddings = self.model.get_input_embeddings()(text.ids)
        output = self.model.model.language_model(
            inputs_embeds=embeddings.masked_scatter(pictured[..., None], batch.features),
            position_ids=text.positions,
            attention_mask=text.mask,
            output_hidden_states=True,
            use_cache=False,
        )
        logits = self.model.lm_head(output.last_hidden_state[replied])
        loss = cross_entropy(logits, self.soft[text.labels[replied]])
        return loss, output.hidden_states[len(output.hidden_states) // 2][pictured]


def _code(looks: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    """The image token to aim for: the look, one-hot; the box; and waves of the box's centre.

    From tokens that hold nothing else, the language model learns to point much sooner.
    """
    hot = [nn.functional.one_hot(c, n) for c, n in zip(looks.T, CLASSES[SEEN], strict=True)]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    angles = torch.cat([centres * torch.pi, centres * 2 * torch.pi], dim=1)
    return torch.cat([3 * torch.cat(hot, 1), 5 * boxes, angles.sin(), angles.cos()], 1).nan_to_num()


def _classify(logits: torch.Tensor, classes: torch.Tensor, counts: list[int]) -> torch.Tensor:
    parts = zip(logits.split(counts, dim=1), classes.T, strict=True)
    return torch.stack([cross_entropy(part, truth) for part, truth in parts]).sum()


def _soft_targets(words: int) -> torch.Tensor:
    """One-hot, except that a coordinate shares its weight with its neighbours."""
    targets, values = torch.eye(words), torch.arange(GRID + 1)
    near = torch.softmax(-((values[:, None] - values) ** 2) / (2 * 0.7**2), dim=1)
    for axis in "xy":
        block = slice(IDS[f"{axis}0"], IDS[f"{axis}{GRID}"] + 1)
        targets[block, block] = near
    return targets
