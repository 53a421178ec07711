"""The daemon on each plot's camera."""
