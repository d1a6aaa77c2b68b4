"""Benchmarks: running a policy on one, scoring, comparing runs, and checking the data."""
