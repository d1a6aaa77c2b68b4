"""The nano model's pretraining losses."""

from typing import Any

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from rcot.policy.nano import GRID
from rcot.train.nano.batches import IGNORED, Pictures, Questions
from rcot.train.nano.lessons import CLASSES, REMEMBERED, SEEN
from rcot.train.nano.model import IDS, IMAGE, coordinate_ids

Losses = dict[str, torch.Tensor]


class ProbedModel(nn.Module):
    """The model, with two linear probes on its image tokens that are thrown away afterwards.

    Only a few tokens of a reply depend on the picture. The probes have a label for every image
    token, and so teach far more for each frame drawn.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.soft_targets = _soft_targets(model.lm_head.out_features)
        vision_width = model.model.visual.merger.hidden_size
        text_width = model.config.text_config.hidden_size
        self.sees = nn.Linear(vision_width, sum(CLASSES[SEEN]))
        self.remembers = nn.Linear(text_width, sum(CLASSES[REMEMBERED]))

    def vision(self, small: Pictures, large: Pictures) -> Losses:
        """The vision encoder's losses: what is in each cell of a frame, and where."""
        tokens, hidden = self._encode([small, large])
        looks = torch.cat([small.classes, large.classes])[:, SEEN]
        boxes = torch.cat([small.boxes, large.boxes])

        ideal = _ideal_tokens(looks, boxes)
        unused_width = tokens.shape[1] - ideal.shape[1]
        errors = tokens - nn.functional.pad(ideal, (0, unused_width))
        # The probe reads the last hidden layer, so that its growing logits stay out of the tokens.
        logits = self.sees(hidden)
        return {
            "looks": _classification_loss(logits, looks, CLASSES[SEEN]),
            "tokens": errors.norm(dim=1).mean(),
        }

    def _encode(self, batches: list[Pictures]) -> tuple[torch.Tensor, torch.Tensor]:
        """The image tokens, and the input of the encoder's last layer, which makes them."""
        encoder = self.model.model.visual
        tokens = []
        hidden: list[torch.Tensor] = []

        def keep_input(_layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
            hidden.append(inputs[0])

        with encoder.merger.mlp[-1].register_forward_pre_hook(keep_input):
            for pictures in batches:
                tokens.append(encoder(pictures.pixels, grid_thw=pictures.grid).pooler_output)
        return torch.cat(tokens), torch.cat(hidden)

    def language(self, clips: Questions, frames: Questions) -> Losses:
        """The language model's losses: the replies, and what earlier frames say of each cell."""
        clip_loss, image_states = self.read(clips)
        logits = self.remembers(nn.functional.rms_norm(image_states, image_states.shape[-1:]))
        labels = clips.classes[:, REMEMBERED]
        memory_loss = _classification_loss(logits, labels, CLASSES[REMEMBERED])
        frame_loss, _ = self.read(frames)
        return {"clips": clip_loss, "frames": frame_loss, "memory": 0.2 * memory_loss}

    def read(self, batch: Questions) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss on the replies, and the image tokens' hidden states halfway up the model."""
        text = batch.text
        is_image = text.ids == IDS[IMAGE]
        has_label = text.labels != IGNORED
        embeddings = self.model.get_input_embeddings()(text.ids)
        output = self.model.model.language_model(
            inputs_embeds=embeddings.masked_scatter(is_image[..., None], batch.features),
            position_ids=text.positions,
            attention_mask=text.mask,
            output_hidden_states=True,
            use_cache=False,
        )
        logits = self.model.lm_head(output.last_hidden_state[has_label])
        loss = cross_entropy(logits, self.soft_targets[text.labels[has_label]])
        middle_layer = output.hidden_states[len(output.hidden_states) // 2]
        return loss, middle_layer[is_image]


def _ideal_tokens(looks: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    """The image tokens to aim for: the look, one-hot; the box; and sinusoids of the box's centre.

    From tokens that hold nothing else, the language model learns to point much sooner.
    """
    one_hots = []
    for classes, count in zip(looks.T, CLASSES[SEEN], strict=True):
        one_hots.append(nn.functional.one_hot(classes, count))
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    angles = torch.cat([centres * torch.pi, centres * 2 * torch.pi], dim=1)
    parts = [3 * torch.cat(one_hots, dim=1), 5 * boxes, angles.sin(), angles.cos()]
    return torch.cat(parts, dim=1).nan_to_num()  # an empty cell's box is NaN


def _classification_loss(
    logits: torch.Tensor, classes: torch.Tensor, counts: list[int]
) -> torch.Tensor:
    """The summed cross-entropy of several labels, whose logits lie side by side."""
    losses = []
    for label_logits, true_classes in zip(logits.split(counts, dim=1), classes.T, strict=True):
        losses.append(cross_entropy(label_logits, true_classes))
    return torch.stack(losses).sum()


def _soft_targets(vocabulary_size: int) -> torch.Tensor:
    """Row n is the distribution to learn where the right token is n.

    It is one-hot, except that a coordinate is spread over its neighbours by a Gaussian.
    """
    sigma = 0.7
    coordinates = torch.arange(GRID + 1)
    squared_distances = (coordinates[:, None] - coordinates) ** 2
    spread = torch.softmax(-squared_distances / (2 * sigma**2), dim=1)
    targets = torch.eye(vocabulary_size)
    for axis in "xy":
        ids = coordinate_ids(axis)
        targets[ids, ids] = spread
    return targets
