"""The nano model's vocabulary, processor and untrained weights."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    PreTrainedTokenizerFast,
    Qwen2_5_VLConfig,
    Qwen2_5_VLForConditionalGeneration,
    Qwen2_5_VLProcessor,
    Qwen2VLImageProcessor,
    Qwen2VLVideoProcessor,
)

from rcot.data.shapes.scene import COLOURS, LENGTH, OUTLINES
from rcot.policy.nano import GRID

START, REPLY, END, IMAGE = "<|start|>", "<|reply|>", "<|end|>", "<|image_pad|>"
SPECIAL = ["<|pad|>", "<|unknown|>", START, REPLY, END, IMAGE, "<|video_pad|>"]
WORDS = [  # a checkpoint may lack the last ones; new words go last, so that no id changes
    *SPECIAL,
    *(f"<{slash}{tag}>" for tag in ("think", "description", "answer") for slash in ("", "/")),
    *"scan verify reselect ground describe think again A B [] ; : the a one ones two".split(),
    *"that whatever turns grows hits enters collide big touching there is are no".split(),
    *"nothing fits frames to here missing".split(),
    *COLOURS,
    *(shape + ending for shape in OUTLINES for ending in ("", "s")),
    *(str(number) for number in range(1, LENGTH + 1)),
    *(f"{axis}{value}" for axis in "xy" for value in range(GRID + 1)),
    *(f"<{slash}{tag}>" for tag in ("summary", "time", "caption") for slash in ("", "/")),
    *"ask summary time caption video C D 0 . what happens first how many which way does".split(),
    *"move moves makes turn back why vanish for seconds it hides leaves left right up".split(),
    *"down and then from so i see well watch question about look on order count".split(),
    *"direction duration cause of above below".split(),
]
IDS = {word: index for index, word in enumerate(WORDS)}
HEAD = 32  # the width of an attention head

CHAT_TEMPLATE = (
    "{% for m in messages %}"
    "{{ '" + START + "' if m.role == 'user' else '" + REPLY + "' }}"
    "{% for part in ([{'type': 'text', 'text': m.content}] if m.content is string else m.content)%}"
    " {{ part.text if part.type == 'text' else '" + IMAGE + "' }}{% endfor %} "
    "{% if m.role != 'user' %}" + END + "{% endif %}"
    "{% endfor %}{% if add_generation_prompt %}" + REPLY + "{% endif %}"
)


def make_processor() -> Qwen2_5_VLProcessor:
    backend = Tokenizer(models.WordLevel(IDS, unk_token=SPECIAL[1]))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.add_special_tokens(SPECIAL)  # not the tags: trl drops special tokens from replies
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token=SPECIAL[0], unk_token=SPECIAL[1], eos_token=END
    )
    size = {"shortest_edge": 56 * 56, "longest_edge": 224 * 224}
    images = Qwen2VLImageProcessor(size=size, temporal_patch_size=1)
    videos = Qwen2VLVideoProcessor(size=size, temporal_patch_size=1)
    return Qwen2_5_VLProcessor(images, tokenizer, videos, chat_template=CHAT_TEMPLATE)


def make_model(
    width: int, layers: int, vision_width: int, vision_layers: int
) -> Qwen2_5_VLForConditionalGeneration:
    config = Qwen2_5_VLConfig(
        text_config={
            "vocab_size": len(IDS),
            "hidden_size": width,
            "intermediate_size": 2 * width,
            "num_hidden_layers": layers,
            "num_attention_heads": width // HEAD,
            "num_key_value_heads": width // HEAD,
            "max_position_embeddings": 2048,
            "rope_parameters": {
                "rope_type": "default",
                "rope_theta": 1000.0,
                "mrope_section": [4, 6, 6],
            },
            "bos_token_id": None,
            "eos_token_id": IDS[END],
            "pad_token_id": 0,
        },
        vision_config={
            "depth": vision_layers,
            "hidden_size": vision_width,
            "intermediate_size": 2 * vision_width,
            "num_heads": vision_width // HEAD,
            "out_hidden_size": width,
            "temporal_patch_size": 1,
            "fullatt_block_indexes": list(range(vision_layers)),
            "rope_parameters": {"rope_type": "axial", "rope_theta": 30.0},
        },
        image_token_id=IDS[IMAGE],
        video_token_id=IDS[IMAGE] + 1,
        vision_start_token_id=IDS[START],
        vision_end_token_id=IDS[REPLY],
        tie_word_embeddings=False,
    )
    model = Qwen2_5_VLForConditionalGeneration(config)
    with torch.no_grad():
        for weight in model.parameters():
            if weight.ndim > 1:
                weight.normal_(std=0.7 / weight[0].numel() ** 0.5)
        # Words start as loud as the image tokens, and near coordinates start alike.
        embedding = model.get_input_embeddings().weight.normal_(std=0.5)
        angles = torch.linspace(0, torch.pi, GRID + 1)[:, None] * torch.arange(8)
        for axis in "xy":
            rows = slice(IDS[f"{axis}0"], IDS[f"{axis}{GRID}"] + 1)
            embedding[rows] = 0.25 * angles.cos() @ torch.randn(8, width)
            model.lm_head.weight[rows] = 0.03 * angles.cos() @ torch.randn(8, width)
    return model
