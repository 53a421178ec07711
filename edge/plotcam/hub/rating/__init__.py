"""Ratings made at the hub's pages: of wilt by people, blind, and of iron chlorosis from photos."""
