"""SFT and GRPO: thin layers on trl and peft."""

from rcot.errors import require

require("train", "trl", "datasets")
