"""Recipes: which predictors the one model is given, and how its levels are chosen."""

from dataclasses import dataclass, replace
from typing import Literal

from emos.errors import InputError
from emos.model.distributions import FAMILIES, Family

DEFAULT_RECIPE = "classic"


@dataclass(frozen=True)
class Recipe:
    name: str
    family: Family = "t"
    debias: Literal["none", "window"] = "window"
    learn_weights: bool = True
    only_source: str | None = None
    dropped_sources: tuple[str, ...] = ()

    def uses(self, source: str) -> bool:
        return source not in self.dropped_sources and self.only_source in (None, source)

    def without_source(self, source: str) -> "Recipe":
        return replace(self, name=f"{self.name} without {source}", dropped_sources=(source,))


def recipe_named(name: str | None = None, *, family: str = "t", debias: bool = True) -> Recipe:
    """`classic`, `equal` (equal weights) or `single:<source>`."""
    name, family = (name or DEFAULT_RECIPE).strip().lower(), family.strip().lower()
    if family not in FAMILIES:
        raise InputError(f"Unknown distribution {family!r}. Choose from {', '.join(FAMILIES)}.")
    kind, _, source = name.partition(":")
    if name == "classic":
        recipe = Recipe(name)
    elif name == "equal":
        recipe = Recipe(name, learn_weights=False)
    elif kind == "single" and source:
        recipe = Recipe(name, only_source=source)
    else:
        raise InputError(f"Unknown recipe {name!r}. Choose classic, equal or single:<source>.")
    return replace(recipe, family=family, debias=recipe.debias if debias else "none")
