"""Simulated ratings, and the studies that repeat an analysis on them."""
