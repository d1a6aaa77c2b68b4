"""A number for each area of rcot. It stands for that area's code in the key of every result.

Raise one by hand when a change alters what its area gives: all that depends on it is then made
again. tests/test_areas.py fails if an area's reference values change and its number has not.
dvc.yaml reads this file, so each number must stay a plain assignment.
"""

DATA = 3  # drawn videos and queries, the readers of datasets, and the teachers' traces
TRAINING = 3  # prompts, rewards, pretraining, SFT and GRPO
TRACKING = 4  # from a query to masks or an answer: loops, policies, plans and trackers
SCORING = 2  # metrics, and their intervals
