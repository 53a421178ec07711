"""Scoring frames again after a change of model, so that one ranking holds a whole season."""
