"""Tiny models with random weights, built from the real classes."""

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    PreTrainedTokenizerFast,
    Qwen2_5_VLConfig,
    Qwen2_5_VLForConditionalGeneration,
    Qwen2_5_VLProcessor,
    Qwen2VLImageProcessor,
    Qwen2VLVideoProcessor,
    Sam2ImageProcessor,
    Sam2VideoConfig,
    Sam2VideoModel,
    Sam2VideoProcessor,
    Sam2VideoVideoProcessor,
    Sam3ImageProcessor,
    Sam3TrackerVideoConfig,
    Sam3TrackerVideoModel,
    Sam3TrackerVideoProcessor,
    Sam3VideoConfig,
)

from rcot.tracking.sam2 import set_input_size

CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for part in m.content %}"
    "{% if part.type == 'text' %}{{ part.text }}"
    "{% else %}<|vision_start|><|image_pad|><|vision_end|>{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)


def save_qwen(
    folder,
    max_pixels=28 * 28 * 24,
    text=None,
    vision=None,
    words=0,
    tags=(),
    special=(),
    template=CHAT_TEMPLATE,
):
    """`text` and `vision` replace sizes in the config. `words` are tokens besides the bytes.

    `tags` and `special` are further added tokens.
    """
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    alphabet += [f"{'Ġ' * (n % 2)}w{n}" for n in range(words)]  # Ġ is a space
    backend = Tokenizer(models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    names = ["im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]
    backend.add_special_tokens([f"<|{name}|>" for name in names])
    backend.add_tokens(list(tags))
    backend.add_special_tokens(list(special))
    ids = {name: backend.token_to_id(f"<|{name}|>") for name in names}
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|im_end|>", pad_token="<|im_end|>"
    )
    images = Qwen2VLImageProcessor(size={"shortest_edge": 56 * 56, "longest_edge": max_pixels})
    processor = Qwen2_5_VLProcessor(
        images, tokenizer, Qwen2VLVideoProcessor(), chat_template=template
    )
    config = Qwen2_5_VLConfig(
        text_config={
            "vocab_size": len(tokenizer),
            "hidden_size": 64,
            "intermediate_size": 128,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "max_position_embeddings": 4096,
            "rope_parameters": {
                "rope_type": "default",
                "rope_theta": 1e4,
                "mrope_section": [4, 6, 6],
            },
            "bos_token_id": None,
            "eos_token_id": ids["im_end"],
            "pad_token_id": ids["im_end"],
            **(text or {}),
        },
        vision_config={
            "depth": 1,
            "hidden_size": 32,
            "intermediate_size": 32,
            "num_heads": 2,
            "out_hidden_size": 64,
            "fullatt_block_indexes": [0],
            **(vision or {}),
        },
        tie_word_embeddings=bool(words),
        image_token_id=ids["image_pad"],
        video_token_id=ids["video_pad"],
        vision_start_token_id=ids["vision_start"],
        vision_end_token_id=ids["vision_end"],
    )
    torch.manual_seed(0)
    Qwen2_5_VLForConditionalGeneration(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def save_sam2(folder, size=128):
    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "embed_dim_per_stage": [8, 16, 32, 64],
        "blocks_per_stage": [1, 1, 1, 1],
        "num_attention_heads_per_stage": [1, 1, 1, 1],
        "global_attention_blocks": [],
    }
    config = Sam2VideoConfig(
        vision_config={"backbone_config": backbone, "backbone_channel_list": [64, 32, 16, 8]},
        mask_decoder_config={"mlp_dim": 32, "num_hidden_layers": 1},
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=32,
        memory_fuser_num_layers=1,
        memory_fuser_intermediate_dim=32,
        initializer_range=0.08,
    )
    set_input_size(config, size)
    torch.manual_seed(0)
    model = Sam2VideoModel(config)
    with torch.no_grad():  # the object is always there, so that the masks depend on memory
        model.mask_decoder.pred_obj_score_head.proj_out.bias.fill_(20)
    model.save_pretrained(folder)
    square = {"height": size, "width": size}
    processor = Sam2VideoProcessor(
        Sam2ImageProcessor(size=square), Sam2VideoVideoProcessor(size=square), target_size=size
    )
    processor.save_pretrained(folder)
    return folder


def save_sam3(folder, whole, size=112):
    """`whole` saves it as facebook/sam3 is saved: inside a larger model's config and names."""
    backbone = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    backbone |= {
        "model_type": "sam3_vit_model",
        "num_attention_heads": 2,
        "window_size": 4,
        "global_attn_indexes": [0],
    }
    config = Sam3TrackerVideoConfig(
        vision_config={"model_type": "sam3_vision_model", "backbone_config": backbone},
        mask_decoder_config={"mlp_dim": 32, "num_hidden_layers": 1},
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=32,
        memory_fuser_num_layers=1,
        memory_fuser_intermediate_dim=32,
        initializer_range=0.08,
    )
    config.image_size = size
    torch.manual_seed(0)
    model = Sam3TrackerVideoModel(config)
    with torch.no_grad():
        model.mask_decoder.pred_obj_score_head.proj_out.bias.fill_(20)
    model.save_pretrained(folder, save_original_format=False)
    if whole:
        Sam3VideoConfig(tracker_config=config).save_pretrained(folder)
        homes = {
            "vision_encoder.backbone.": "detector_model.vision_encoder.backbone.",
            "vision_encoder.neck.": "tracker_neck.",
            "": "tracker_model.",
        }
        weights = {
            next(
                new + key.removeprefix(old) for old, new in homes.items() if key.startswith(old)
            ): w
            for key, w in load_file(folder / "model.safetensors").items()
        }
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
    square = {"height": size, "width": size}
    images, videos = Sam3ImageProcessor(size=square), Sam2VideoVideoProcessor(size=square)
    Sam3TrackerVideoProcessor(images, videos, target_size=size).save_pretrained(folder)
    return str(folder)
