"""What anchors, drift, new scores and model comparisons say in a report."""
