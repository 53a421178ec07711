"""The camera's side of a roll-out: the hub's models and settings, and which are in force."""
