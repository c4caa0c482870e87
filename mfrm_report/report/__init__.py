"""What each result says, and the renderers that show it."""
