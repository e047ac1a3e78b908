"""The command line. Each command imports the library when it runs, so that `--help` answers at once."""
