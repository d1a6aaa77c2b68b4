"""The five papers, each a `Recipe` in a file or folder of its own. docs/recipes.md adds one."""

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
METHODS = {recipe.name: recipe for recipe in (RCOT_SEG, AGENT_RVOS)}  # that segment
RECIPES = {recipe.name: recipe for recipe in (GRPO, VIDEORFT, VIDEO_THINKER, SDRL)}  # that answer


def as_recipe(recipe: Recipe | str) -> Recipe:
    """A question-answering recipe, from its name or from `module:attribute`."""
    if isinstance(recipe, str) and not is_import(recipe):
        check_choice("recipe", name := recipe.lower().replace("_", "-"), tuple(RECIPES))
        return RECIPES[name]
    found = import_named(recipe) if isinstance(recipe, str) else recipe
    if not isinstance(found, Recipe):
        raise InputError(f"{recipe} is not a Recipe")
    return found


def as_loop(method: Loop | Recipe | str) -> tuple[str, Loop]:
    """A loop and its name, from a paper's name, `module:attribute`, a recipe or the function."""
    if isinstance(method, str) and not is_import(method):
        check_choice("method", method, tuple(METHODS))
        return method, METHODS[method].loop
    found = import_named(method) if isinstance(method, str) else method
    if isinstance(found, Recipe):
        return found.name, found.loop
    if not callable(found):
        raise InputError(f"the method {method!r} is not a function")
    return getattr(getattr(found, "func", found), "__name__", type(found).__name__), found


def trained_recipe(policy: VLMPolicy) -> Recipe:
    """The form that the model was trained to reply in; a plain <think> if rcot did not train it."""
    name, sections = policy.codec.recipe, policy.codec.sections
    if sections is None:
        return GRPO
    alike = [recipe for recipe in RECIPES.values() if recipe.sections == sections]
    named = (recipe for recipe in alike if not name or recipe.name == name)
    return next(named, Recipe(name or "its own", sections))
