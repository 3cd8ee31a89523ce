"""Confidence intervals, verdicts and paired seeds for the claim checks."""
