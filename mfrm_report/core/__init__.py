"""What every other package builds on: errors, notes, limits and the result base class."""
