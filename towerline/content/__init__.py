"""The content model: similarity between items from their text and tags, with no events."""
