"""`python tests/full_size.py FOLDER`: random weights in the shapes of the `paper` profile's models.

They need a GPU to make, and no download.
"""

import sys
from pathlib import Path

import torch
from tiny import save_qwen
from transformers import (
    Sam2ImageProcessor,
    Sam2VideoConfig,
    Sam2VideoModel,
    Sam2VideoProcessor,
    Sam2VideoVideoProcessor,
)


def save_qwen_3b(folder):
    text = {
        "hidden_size": 2048,
        "intermediate_size": 11008,
        "num_hidden_layers": 36,
        "num_attention_heads": 16,
        "max_position_embeddings": 128_000,
        "rope_parameters": {
            "rope_type": "default",
            "rope_theta": 1e6,
            "mrope_section": [16, 24, 24],
        },
    }
    vision = {
        "depth": 32,
        "hidden_size": 1280,
        "intermediate_size": 3420,
        "num_heads": 16,
        "out_hidden_size": 2048,
        "fullatt_block_indexes": [7, 15, 23, 31],
    }
    torch.set_default_dtype(torch.bfloat16)
    try:
        with torch.device("cuda"):
            return str(save_qwen(folder, 12_845_056, text, vision, words=151_936 - 262))
    finally:
        torch.set_default_dtype(torch.float32)
        torch.cuda.empty_cache()


def save_sam2_large(folder):
    widths = [144, 288, 576, 1152]
    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": widths[0],
        "embed_dim_per_stage": widths,
        "blocks_per_stage": [2, 6, 36, 4],
        "num_attention_heads_per_stage": [2, 4, 8, 16],
        "global_attention_blocks": [23, 33, 43],
        "window_size_per_stage": [8, 4, 16, 8],
    }
    vision = {"backbone_config": backbone, "backbone_channel_list": widths[::-1]}
    torch.manual_seed(0)
    model = Sam2VideoModel(Sam2VideoConfig(vision_config=vision))
    with torch.no_grad():  # the object is always there, so that the masks depend on memory
        model.mask_decoder.pred_obj_score_head.proj_out.bias.fill_(20)
    model.save_pretrained(folder)
    Sam2VideoProcessor(Sam2ImageProcessor(), Sam2VideoVideoProcessor()).save_pretrained(folder)
    return str(folder)


if __name__ == "__main__":
    print(save_qwen_3b(Path(sys.argv[1], "qwen")), save_sam2_large(Path(sys.argv[1], "sam2")))
