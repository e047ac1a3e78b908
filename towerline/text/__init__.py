"""Item text to unit vectors: chunking, the encoders, and reuse of vectors between runs."""
