"""Archives and notebook runs."""
