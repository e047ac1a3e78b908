"""Writing a release's SavedModels and proving that they load."""
