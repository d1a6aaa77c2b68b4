"""Chain-of-thought data: what to ask, who answers, and which answers are kept."""
