"""The sections, tables, notes and plots of each result type."""
