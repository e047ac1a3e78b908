"""State: what the graph knows of items and users as of one time."""
