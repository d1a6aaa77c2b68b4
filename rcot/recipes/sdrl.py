"""SDRL: GRPO without SFT, in which a reply has a summary and then a thought.

Each token of those two sections gets its own weight in the loss. Any recipe can use these
weights, so their formulas are in train/token_weights.py.
"""

from rcot.recipes.base import Recipe
from rcot.runtime.config import Weights

SDRL = Recipe("sdrl", sections=("summary", "think"), weights=Weights())
