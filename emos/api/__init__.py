"""Fit, predict and score on your own table, with no store. See docs/python.md."""

from emos.api.model import Model, fit, load
from emos.api.scoring import bin_probabilities, score

__all__ = ["Model", "bin_probabilities", "fit", "load", "score"]
