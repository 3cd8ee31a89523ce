"""Dynamic Fine-Tuning. Internal."""
