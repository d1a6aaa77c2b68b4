"""The pretrained models of the `tracks` policy as modules of tensors alone, for `runtime.int8`."""

from typing import Any

import torch
import transformers
from torch import Tensor, nn

from rcot.runtime import hub
from rcot.runtime.quantize import Convertible, RoundedByRow, round_layers


class _Normalise(nn.Module):
    """From an RGB picture to a batch of one, as the model `name` takes it."""

    def __init__(self, name: str) -> None:
        super().__init__()
        processor = hub.load(transformers.AutoImageProcessor, name)
        self.mean = nn.Buffer(torch.tensor(processor.image_mean))
        self.std = nn.Buffer(torch.tensor(processor.image_std))

    def forward(self, picture: Tensor) -> Tensor:
        return ((picture[None] / 255 - self.mean) / self.std).permute(0, 3, 1, 2)


class Detector(Convertible):
    """An RGB picture in; each slot's class logits and box out."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.stock = hub.load_model(transformers.AutoModelForObjectDetection, name)
        self.stock.to(memory_format=torch.channels_last)  # a fifth faster in torch on a CPU
        self.normalise = _Normalise(name)

    def round(self) -> None:
        round_layers(self.stock.model.backbone)  # the rest needs more bits

    def forward(self, picture: Tensor) -> Any:
        output = self.stock(self.normalise(picture))
        return output.logits[0], output.pred_boxes[0]


class SiglipVision(Convertible):
    """Pixels in, and a vector of unit length out."""

    stock_class = "SiglipVisionModel"

    def __init__(self, name: str) -> None:
        super().__init__()
        self.stock = hub.load_model(getattr(transformers, self.stock_class), name)

    def round(self) -> None:
        round_layers(self.stock.encoder, RoundedByRow)

    def forward(self, given: Tensor) -> tuple[Tensor]:
        return (nn.functional.normalize(self.stock(given).pooler_output, dim=-1),)


class SiglipText(SiglipVision):
    """The same, for tokens."""

    stock_class = "SiglipTextModel"


class OwlSlots(Convertible):
    """An RGB picture in; for each patch, what `owl._Slots` holds out."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.stock = hub.load_model(transformers.OwlViTForObjectDetection, name)
        self.normalise = _Normalise(name)

    def round(self) -> None:
        round_layers(self.stock.owlvit.vision_model.encoder, RoundedByRow)

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        model = self.stock
        vision = model.owlvit.vision_model
        tokens = vision.post_layernorm(vision(self.normalise(picture))[0])
        patches = model.layer_norm(tokens[0, 1:] * tokens[0, :1])
        head = model.class_head
        return (
            torch.sigmoid(model.box_head(patches) + model.box_bias.to(patches)),
            nn.functional.normalize(head.dense0(patches), dim=-1),
            head.logit_shift(patches)[:, 0],
            head.elu(head.logit_scale(patches))[:, 0] + 1,
        )


class OwlWords(Convertible):
    """Tokens in, and a vector of unit length out."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.stock = hub.load_model(transformers.OwlViTForObjectDetection, name).owlvit

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        features = self.stock.get_text_features(tokens[None]).pooler_output
        return (nn.functional.normalize(features[0], dim=-1),)


class BlipSees(Convertible):
    """An RGB picture in, and its tokens out."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.stock = hub.load_model(transformers.BlipForQuestionAnswering, name).vision_model
        self.normalise = _Normalise(name)

    def round(self) -> None:
        round_layers(self.stock.encoder, RoundedByRow)

    def forward(self, picture: Tensor) -> tuple[Tensor]:
        return (self.stock(self.normalise(picture), interpolate_pos_encoding=True)[0],)


class BlipAnswers(Convertible):
    """A picture's tokens and a question's in; the logits of the `answers` out."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.stock = hub.load_model(transformers.BlipForQuestionAnswering, name)

    def round(self) -> None:
        round_layers(self.stock.text_encoder.encoder, RoundedByRow)
        round_layers(self.stock.text_decoder.bert.encoder, RoundedByRow)

    def forward(self, seen: Tensor, question: Tensor, answers: Tensor) -> tuple[Tensor]:
        model = self.stock
        read = model.text_encoder(question[None], encoder_hidden_states=seen)[0]
        start = question.new_full((1, 1), model.decoder_start_token_id)
        logits = model.text_decoder(start, encoder_hidden_states=read, use_cache=False).logits
        return (logits[0, -1, answers],)


class NextToken(Convertible):
    """A causal language model reads some more `tokens`, and gives the logits of the next one.

    `past` is layers x 2 x heads x tokens x channels: the keys and values of those before. It also
    gives the new tokens' own. `allowed` is added to the attention of each new token to each token.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stock = model

    def forward(self, tokens: Tensor, places: Tensor, allowed: Tensor, past: Tensor) -> Any:
        cache = _Past(past)
        output = self.stock.model(tokens[None], allowed[None, None], places[None], cache)
        return self.stock.lm_head(output.last_hidden_state[0, -1:])[0], torch.stack(cache.new)


class _Past:
    """What the attention layers use of transformers' cache."""

    def __init__(self, past: Tensor) -> None:
        self.past = past
        self.new: list[Tensor] = []

    def update(self, keys: Tensor, values: Tensor, layer: int, **_: Any) -> tuple[Tensor, Tensor]:
        self.new.append(torch.cat([keys, values]))
        both = torch.cat([self.past[layer], self.new[-1]], dim=2)
        return both[:1], both[1:]
