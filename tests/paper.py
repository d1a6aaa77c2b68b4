"""The `paper` profile in miniature: its model in the hub's layout, its data and teachers."""

import base64
import json
import re

import cv2
import numpy as np
import torch
from benchmarks import MAKERS, save_json
from clips import encode, numbered
from PIL import Image
from tiny import save_qwen
from transformers import AutoTokenizer, Qwen2_5_VLForConditionalGeneration

TEMPLATE = (
    "{% if messages[0].role != 'system' %}<|im_start|>system\nBe helpful.<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.content is string %}{{ m.content }}{% else %}{% for part in m.content %}"
    "{% if part.type == 'text' %}{{ part.text }}"
    "{% else %}<|vision_start|><|image_pad|><|vision_end|>{% endif %}"
    "{% endfor %}{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def save_hub_qwen(folder):
    """A flat config, sharded bf16 weights with spare rows, two end tokens, and sampling on."""
    save_qwen(folder, text={"vocab_size": 288}, words=2)
    model = Qwen2_5_VLForConditionalGeneration.from_pretrained(folder, dtype=torch.bfloat16)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"pad_token": "<|endoftext|>"})
    tokenizer.chat_template, pad, end = None, tokenizer.pad_token_id, tokenizer.eos_token_id
    for file in folder.iterdir():
        file.unlink()
    model.save_pretrained(folder, max_shard_size="100KB")
    tokenizer.save_pretrained(folder)
    config = json.loads((folder / "config.json").read_text())
    text = {k: v for k, v in config.pop("text_config").items() if k != "layer_types"}
    rope = text.pop("rope_parameters")
    flat = {"rope_scaling": {"type": "mrope", "mrope_section": rope["mrope_section"]}}
    flat |= {"rope_theta": 1e6, "bos_token_id": pad, "torch_dtype": "bfloat16"}
    config = {k: v for k, v in (text | config | flat).items() if k not in ("dtype", "pad_token_id")}
    save_json(folder / "config.json", config)
    generation = {"do_sample": True, "repetition_penalty": 1.05, "temperature": 1e-6}
    generation |= {"bos_token_id": pad, "pad_token_id": pad, "eos_token_id": [end, pad]}
    save_json(folder / "generation_config.json", generation)
    images = {"min_pixels": 3136, "max_pixels": 12845056, "patch_size": 14, "merge_size": 2}
    images |= {"image_processor_type": "Qwen2VLImageProcessor", "temporal_patch_size": 2}
    images["processor_class"] = "Qwen2_5_VLProcessor"
    save_json(folder / "preprocessor_config.json", images)
    save_json(folder / "chat_template.json", {"chat_template": TEMPLATE})
    return str(folder)


def save_data(root):
    """Under the names that params.yaml has."""
    homes = {"revos": "ReVOS", "reasonvos": "ReasonVOS", "ref-davis": "DAVIS"}
    for name in (*homes, "mevis", "ref-youtube-vos"):
        MAKERS[name](root / homes.get(name, name))
    valid = (root / "ReVOS/meta_expressions_valid_.json").read_text("utf-8")
    (root / "ReVOS/meta_expressions_train_.json").write_text(valid, "utf-8")

    def video(path):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        encode(root / path, map(numbered, range(8)))

    video("Video-R1/STAR/a.mp4")
    Image.fromarray(numbered(3)).save(root / "Video-R1/chart.png")
    choice = {"problem_type": "multiple choice", "options": ["A. green", "B. red"]}
    rows = [
        choice | {"path": "./STAR/a.mp4", "data_type": "video", "solution": "<answer>A</answer>"},
        choice | {"path": "./chart.png", "data_type": "image", "solution": "<answer>A</answer>"},
        {"problem_type": "numerical", "path": "./chart.png", "solution": "<answer>3</answer>"},
        {"problem_type": "free-form", "path": "./STAR/a.mp4", "solution": "<answer>bars</answer>"},
    ] * 30
    rows.append(rows[2] | {"solution": "<answer>1/2 or so</answer>"})
    listed = [row | {"problem_id": n, "problem": "Which colour?"} for n, row in enumerate(rows)]
    save_json(root / "Video-R1/Video-R1-260k.json", listed)

    video("nextgqa/videos/1101/42.mp4")
    for split in ("val", "test"):
        table = "video_id,question,answer,qid,type,a0,a1,a2,a3,a4\n42,why,b,0,CW,a,b,c,d,e\n"
        (root / f"nextgqa/{split}.csv").write_text(table)
        save_json(root / f"nextgqa/gsub_{split}.json", {"42": {"location": {"0": [[0, 0.1]]}}})

    video("MMVU/videos/Art/1.mp4")
    asked = {"video": "https://example.org/main/videos/Art/1.mp4", "question": "Which colour?"}
    answers = [({"A": "green", "B": "red"}, "A"), ({"A": "", "B": ""}, "It is green.")]
    rows = [asked | {"id": str(n), "choices": c, "answer": a} for n, (c, a) in enumerate(answers)]
    save_json(root / "MMVU/validation.json", rows)

    video("TempCompass/videos/7.mp4")
    for task, (question, answer) in {
        "multi-choice": ("Which way?\nA. left\nB. right", "A. left"),
        "yes_no": ("Does it move?", "yes"),
        "caption_matching": ("Which?\nCaption A: up\nCaption B: down", "Caption A: up"),
    }.items():
        own = {"7": {"direction": [{"question": question, "answer": answer}]}}
        save_json(root / f"TempCompass/{task}.json", own)

    video("Video-Holmes/videos/x.mp4")
    row = {"video ID": "x", "Question ID": 1, "Question": "Who?", "Answer": "B"}
    options = {"Options": {"A": "she", "B": "he"}}
    save_json(root / "Video-Holmes/test_Video-Holmes.json", [row | options])

    video("ActivityNet/videos/v_k.mp4")
    told = {"timestamps": [[0, 0.1], [0.1, 0.2]], "sentences": ["Bars show.", " They change."]}
    save_json(root / "ActivityNet/train.json", {"v_k": told, "v_gone": told})
    video("YouCook2/videos/m.mp4")
    dish = {"subset": "training", "annotations": [{"segment": [0, 0.2], "sentence": "stir"}]}
    save_json(root / "YouCook2/youcookii_annotations_trainval.json", {"database": {"m": dish}})


def teach(request):
    """Every teacher's reply. Its box is that of the leftmost red thing, and its letter is A."""
    content = request["messages"][0]["content"]
    text = "".join(part.get("text", "") for part in content)
    stretch = "<time>0-0.1</time><caption>bars</caption>"
    if "bbox_2d" in text:
        stored = base64.b64decode(content[0]["image_url"]["url"].partition(",")[2])
        image = cv2.imdecode(np.frombuffer(stored, np.uint8), cv2.IMREAD_COLOR)
        red = cv2.inRange(image, (0, 0, 150), (90, 90, 255))
        parts = [part for part in cv2.connectedComponentsWithStats(red)[2][1:] if part[4] > 20]
        x, y, width, height, _ = min(part.tolist() for part in parts)
        box = {"bbox_2d": [x, y, x + width, y + height]}
        return f"<think>It is red.</think><answer>{json.dumps([box])}</answer>"
    if "Does this frame show enough" in text:
        return f"<think>I looked.</think><answer>{'B' if 'early' in text else 'A'}</answer>"
    if "We are looking for" in text:
        number = re.search(r"(?:one of|number from) (\d)", text)[1]
        return f"<think>So.</think><description>Red.</description><answer>{number}</answer>"
    if "Give an account" in text:
        return '[{"timestamp": 0, "scene": "bars", "objects": ["a square"], "actions": []}]'
    if "Write one multiple-choice" in text:
        return '{"query": "What comes first?", "options": ["bars", "soup"], "answer": "A"}'
    if "Describe each stretch" in text:
        return stretch
    return stretch * ("<time>" in text) + "<think>I watch. It is green.</think><answer>A</answer>"
