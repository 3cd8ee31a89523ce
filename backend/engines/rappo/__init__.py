"""RAPPO: preference tuning that drops hard pairs. Nothing in this package is public."""
