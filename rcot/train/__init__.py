"""Tasks and their rewards, and SFT and GRPO as thin layers on trl and peft."""
