"""The pipeline's steps, one a file. KFP runs a function's source on its own, so each imports inside its body."""
