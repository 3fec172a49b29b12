"""Recipes: which features the one model is given, and how its levels are chosen."""

from dataclasses import dataclass, replace
from typing import Literal

from emos.core.errors import InputError
from emos.distributions.kernels import FAMILIES, Family
from emos.features.constants import Constants

DEFAULT_RECIPE = "adaptive"
# What `adaptive` adds to a decaying bias. `adaptive-slopes` is the recipe without that part.
PARTS = (
    "clipping",
    "drift",
    "slopes",
    "skill",
    "copies",
    "station",
    "residual",
    "revision",
    "scale",
    "rounding",
    "same_day",
)


@dataclass(frozen=True)
class Recipe:
    name: str
    family: Family = "t"
    debias: Literal["none", "window", "decay"] = "window"
    parts: tuple[str, ...] = ()
    learn_weights: bool = True
    only_source: str | None = None
    # Sources and predictors.
    dropped: tuple[str, ...] = ()
    constants: Constants = Constants()

    @property
    def is_adaptive(self) -> bool:
        """Its stations differ through shrunk features, and its forecasts may be recalibrated."""
        return self.debias == "decay"

    @property
    def label(self) -> str:
        return ", ".join(
            [self.name] + [self.family] * (self.family != "t") + ["not debiased"] * (self.debias == "none")
        )

    def uses(self, source: str) -> bool:
        return source not in self.dropped and self.only_source in (None, source)

    def without(self, name: str) -> "Recipe":
        return replace(self, name=f"{self.name} without {name}", dropped=(name,))


def recipe_named(name: str | None = None, *, family: str = "t", debias: bool = True) -> Recipe:
    """`adaptive`, `classic`, `equal` (equal weights) or `single:<source>`."""
    name = (name or (DEFAULT_RECIPE if debias else "classic")).strip().lower()
    family = family.strip().lower()
    if family not in FAMILIES:
        raise InputError(f"Unknown distribution {family!r}. Choose from {', '.join(FAMILIES)}.")
    base, *without = name.split("-")
    if base == "adaptive" and set(without) <= set(PARTS):
        if not debias:
            raise InputError("The adaptive recipe is built on debiasing. To turn that off, use classic.")
        return Recipe(name, family, "decay", tuple(part for part in PARTS if part not in without))
    kind, _, source = name.partition(":")
    if name not in ("classic", "equal") and not (kind == "single" and source):
        raise InputError(
            f"Unknown recipe {name!r}. Choose adaptive, classic, equal or single:<source>; or adaptive-<part> to "
            f"leave out one of {', '.join(PARTS)}."
        )
    return Recipe(
        name, family, "window" if debias else "none", learn_weights=name != "equal", only_source=source or None
    )
