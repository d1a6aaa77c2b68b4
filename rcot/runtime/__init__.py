"""Errors, files, devices, processes and settings: what every other part stands on."""
