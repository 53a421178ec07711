"""Talking to a BrAPI 2 server: `pull` reads a study's layout, and `push` sends observations."""
