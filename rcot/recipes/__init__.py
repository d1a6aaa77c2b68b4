"""The five papers, each a `Recipe` in a file or folder of its own. See docs/training.md."""

from rcot.loop import Loop
from rcot.policy.vlm import VLMPolicy
from rcot.recipes.agent_rvos import AGENT_RVOS
from rcot.recipes.base import REWARDS, Recipe
from rcot.recipes.rcot_seg import RCOT_SEG
from rcot.recipes.sdrl import SDRL
from rcot.recipes.tracks import TRACKS
from rcot.recipes.video_thinker import VIDEO_THINKER
from rcot.recipes.videorft import VIDEORFT
from rcot.runtime.errors import InputError
from rcot.runtime.options import check_choice, import_named, is_import
from rcot.train.rubric import accuracy_reward, format_reward
from rcot.train.task import Attempt

__all__ = [
    "AGENT_RVOS",
    "GRPO",
    "RCOT_SEG",
    "REWARDS",
    "SDRL",
    "TRACKS",
    "VIDEORFT",
    "VIDEO_THINKER",
    "Attempt",
    "Recipe",
    "accuracy_reward",
    "format_reward",
]

GRPO = Recipe("grpo")
# By name: the recipes that segment, and those that answer questions.
METHODS = {recipe.name: recipe for recipe in (RCOT_SEG, AGENT_RVOS)}
RECIPES = {recipe.name: recipe for recipe in (GRPO, VIDEORFT, VIDEO_THINKER, SDRL)}


def as_recipe(recipe: Recipe | str) -> Recipe:
    """A question-answering recipe, from its name or from `module:attribute`."""
    if isinstance(recipe, str) and not is_import(recipe):
        name = recipe.lower().replace("_", "-")
        check_choice("recipe", name, tuple(RECIPES))
        return RECIPES[name]
    value = import_named(recipe) if isinstance(recipe, str) else recipe
    if not isinstance(value, Recipe):
        raise InputError(f"{recipe} is not a Recipe")
    return value


def as_loop(method: Loop | Recipe | str) -> tuple[str, Loop]:
    """A loop's name and the loop, from a paper's name, `module:attribute`, a recipe or a loop."""
    if isinstance(method, str) and not is_import(method):
        check_choice("method", method, tuple(METHODS))
        return method, METHODS[method].loop
    value = import_named(method) if isinstance(method, str) else method
    if isinstance(value, Recipe):
        return value.name, value.loop
    if not callable(value):
        raise InputError(f"the method {method!r} is not a function")
    function = getattr(value, "func", value)  # a `partial` is named after its function
    name = getattr(function, "__name__", type(value).__name__)
    return name, value


def trained_recipe(policy: VLMPolicy) -> Recipe:
    """A recipe with the sections that the model was trained to write.

    A model that rcot did not train gets GRPO, which has a plain <think>.
    """
    name = policy.codec.recipe
    sections = policy.codec.sections
    if sections is None:
        return GRPO
    for recipe in RECIPES.values():
        name_fits = not name or recipe.name == name
        if name_fits and recipe.sections == sections:
            return recipe
    return Recipe(name or "its own", sections)
