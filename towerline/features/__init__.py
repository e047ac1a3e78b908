"""Vocabularies, numeric scaling and the time slices that fitting and judging keep to."""
