"""Building the two bundled models: `accurate` from DINOv2, and `fast` as its student.

Nothing here reads a rating. The wilt heads are fitted afterwards, as on any user's labels.
"""
