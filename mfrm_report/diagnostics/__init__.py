"""What a fit leaves unexplained: fit, agreement, bias and residual structure."""
