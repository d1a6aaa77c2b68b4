"""Datasets, and the demo clip."""
