"""What a many-facet fit and its diagnostics say."""
