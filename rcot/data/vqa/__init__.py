"""Readers for sets of questions about video, and for captioned videos."""
