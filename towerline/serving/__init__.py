"""From requests to the exported graph and back, for Python, the command line and HTTP. Nothing here scores."""
