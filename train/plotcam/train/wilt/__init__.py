"""Fitting, judging and exporting wilt models."""
