"""Fit, predict and score on your own table, with no store. See docs/python.md."""
