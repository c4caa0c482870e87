"""What power studies, calibrations and checks of stability say in a report."""
