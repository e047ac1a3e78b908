"""Towerline turns a catalogue and an event log into a gated, served recommender."""
