"""What a run shows to people: an HTML page, a Markdown summary and data for the pipeline UIs."""
