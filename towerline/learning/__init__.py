"""What the towers and the ranker share: named parameters, small layers, the optimizer and the record of a fit."""
