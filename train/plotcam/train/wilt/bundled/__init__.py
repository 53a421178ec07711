"""Building the bundled model's trunk: a small student that learns to see as DINOv2 does.

Nothing here reads a rating. The head is fitted afterwards, as on any user's labels.
"""
