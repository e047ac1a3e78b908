"""The one TensorFlow graph that turns weights and state into recommendations."""
