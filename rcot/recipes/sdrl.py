"""SDRL: GRPO with no SFT, a summary before the thought, and a weight on each of their tokens.

Any recipe can take those weights, so their formulas are in train/token_weights.py.
"""

from rcot.recipes.base import Recipe
from rcot.runtime.config import Weights

SDRL = Recipe("sdrl", sections=("summary", "think"), weights=Weights())
