"""BLIP, a small model that answers yes or no to a question about a picture."""

import functools

import torch
from PIL import Image

from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
from rcot.runtime.keeping import kept
from rcot.runtime.model_cache import cached_answer

BLIP = "Salesforce/blip-vqa-base"
SIDE = 256  # it was trained at 384, which takes over twice as long


def odds_of_yes(picture: Image.Image, question: str) -> float:
    """The log-odds of "yes" against "no"."""
    pixels = picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC).tobytes()
    return cached_answer(BLIP, [pixels, question], lambda: _blip().ask(pixels, question))


class _Blip:
    def __init__(self) -> None:
        from transformers import AutoProcessor, BlipForQuestionAnswering

        device = pick_device()
        self.processor = hub.load(AutoProcessor, BLIP)
        self.model = hub.load_model(BlipForQuestionAnswering, BLIP, dtype=pick_dtype(device))
        self.model.to(device)
        self.see = functools.lru_cache(maxsize=64)(self._see)

    def _see(self, pixels: bytes) -> torch.Tensor:
        picture = Image.frombytes("RGB", (SIDE, SIDE), pixels)
        inputs = self.processor.image_processor(picture, do_resize=False, return_tensors="pt")
        values = inputs.pixel_values.to(self.model.device, self.model.dtype)
        return self.model.vision_model(values, interpolate_pos_encoding=True)[0]

    @torch.inference_mode()
    def ask(self, pixels: bytes, question: str) -> float:
        model = self.model
        tokenizer = self.processor.tokenizer
        tokens = tokenizer(question, truncation=True, return_tensors="pt").to(model.device)
        read = model.text_encoder(tokens.input_ids, encoder_hidden_states=self.see(pixels))[0]
        start = torch.tensor([[model.decoder_start_token_id]], device=model.device)
        logits = model.text_decoder(start, encoder_hidden_states=read).logits[0, -1].float()
        yes, no = logits[tokenizer.convert_tokens_to_ids(["yes", "no"])]
        return float(yes - no)


_blip = kept()(_Blip)
