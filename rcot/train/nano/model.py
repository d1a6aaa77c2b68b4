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

PAD = "<|pad|>"
UNKNOWN = "<|unknown|>"
START = "<|start|>"
REPLY = "<|reply|>"
END = "<|end|>"
IMAGE = "<|image_pad|>"
VIDEO = "<|video_pad|>"
SPECIAL = [PAD, UNKNOWN, START, REPLY, END, IMAGE, VIDEO]
WORDS = [  # a checkpoint may lack the last ones; new words go last, so that no id changes
    *SPECIAL,
    *"<think> </think> <description> </description> <answer> </answer>".split(),
    *"scan verify reselect ground describe think again A B [] ; : the a one ones two".split(),
    *"that whatever turns grows hits enters collide big touching there is are no".split(),
    *"nothing fits frames to here missing".split(),
    *COLOURS,
    *(shape + ending for shape in OUTLINES for ending in ("", "s")),
    *(str(number) for number in range(1, LENGTH + 1)),
    *(f"x{value}" for value in range(GRID + 1)),
    *(f"y{value}" for value in range(GRID + 1)),
    *"<summary> </summary> <time> </time> <caption> </caption>".split(),
    *"ask summary time caption video C D 0 . what happens first how many which way does".split(),
    *"move moves makes turn back why vanish for seconds it hides leaves left right up".split(),
    *"down and then from so i see well watch question about look on order count".split(),
    *"direction duration cause of above below".split(),
    *"shimmers flashes checked perhaps".split(),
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


def coordinate_ids(axis: str) -> slice:
    """The ids of the tokens x0 to x32, or y0 to y32."""
    return slice(IDS[f"{axis}0"], IDS[f"{axis}{GRID}"] + 1)


def make_processor() -> Qwen2_5_VLProcessor:
    """Qwen's processor, with a tokenizer that has one token for each of the WORDS."""
    backend = Tokenizer(models.WordLevel(IDS, unk_token=UNKNOWN))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.add_special_tokens(SPECIAL)  # not the tags: trl drops special tokens from replies
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token=PAD, unk_token=UNKNOWN, eos_token=END
    )
    size = {"shortest_edge": 56 * 56, "longest_edge": 224 * 224}
    images = Qwen2VLImageProcessor(size=size, temporal_patch_size=1)
    videos = Qwen2VLVideoProcessor(size=size, temporal_patch_size=1)
    return Qwen2_5_VLProcessor(images, tokenizer, videos, chat_template=CHAT_TEMPLATE)


def make_model(
    width: int, layers: int, vision_width: int, vision_layers: int
) -> Qwen2_5_VLForConditionalGeneration:
    """A tiny Qwen2.5-VL with random weights."""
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
            "pad_token_id": IDS[PAD],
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
        video_token_id=IDS[VIDEO],
        vision_start_token_id=IDS[START],
        vision_end_token_id=IDS[REPLY],
        tie_word_embeddings=False,
    )
    model = Qwen2_5_VLForConditionalGeneration(config)
    _initialise(model, width)
    return model


@torch.no_grad()
def _initialise(model: Qwen2_5_VLForConditionalGeneration, width: int) -> None:
    for weight in model.parameters():
        if weight.ndim > 1:
            fan_in = weight[0].numel()
            weight.normal_(std=0.7 / fan_in**0.5)

    # The words' embeddings start about as large as the image tokens.
    embeddings = model.get_input_embeddings().weight
    embeddings.normal_(std=0.5)

    # Each coordinate is a random mix of eight slow cosines, so that near coordinates start alike.
    angles = torch.linspace(0, torch.pi, GRID + 1)[:, None] * torch.arange(8)
    cosines = angles.cos()
    for axis in "xy":
        ids = coordinate_ids(axis)
        embeddings[ids] = (0.25 * cosines) @ torch.randn(8, width)
        model.lm_head.weight[ids] = (0.03 * cosines) @ torch.randn(8, width)
