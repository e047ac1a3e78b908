"""What the work runs on: TensorFlow, Beam and threads."""
