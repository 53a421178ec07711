"""Leaf wilt from one frame: the quality gate, the MIL scorer and its maps."""
