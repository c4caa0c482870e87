"""What residual networks, Q3, components, bias and DFF say in a report."""
