"""The ranker, which orders the candidates of a feed."""
