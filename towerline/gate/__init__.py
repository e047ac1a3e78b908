"""Scores a candidate, the champion and the baselines on a later window, and writes the verdict."""
