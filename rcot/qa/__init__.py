"""Video question answering: asking, evaluating and scoring."""
