"""The HTTP server behind `towerline serve`."""
