"""SFT and GRPO: thin layers on trl and peft."""
