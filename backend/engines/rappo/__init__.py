"""RAPPO. Internal."""
