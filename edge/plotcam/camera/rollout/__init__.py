"""The camera's side of a roll-out: downloading the hub's models, and knowing which to run."""
