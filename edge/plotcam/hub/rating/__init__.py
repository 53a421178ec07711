"""Blind rating of wilt by people, and how far they and the model agree."""
