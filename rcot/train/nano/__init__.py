"""The nano model: Qwen2.5-VL's classes at a size that two cores can pretrain."""
