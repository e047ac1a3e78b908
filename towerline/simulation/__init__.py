"""A seeded simulator of an article feed, for the demo, tests and benchmarks."""
