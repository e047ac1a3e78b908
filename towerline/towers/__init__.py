"""The two towers: encoders, presets, losses and fitting."""
