"""Measuring trained models: a breakdown of one evaluation, and the ablations."""
