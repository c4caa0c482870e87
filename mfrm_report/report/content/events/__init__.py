"""What event models and their rankings say in a report."""
