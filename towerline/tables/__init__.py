"""Reading the items, users and events tables into a validated snapshot."""
