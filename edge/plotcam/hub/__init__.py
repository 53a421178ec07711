"""The field hub: readings in, a morning list and a ranking out."""
