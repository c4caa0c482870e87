"""Relational and durational event models, and ranking of held-out events."""
