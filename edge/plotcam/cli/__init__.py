"""The command line: one thin module per command group, imported on use."""
