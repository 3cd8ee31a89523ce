"""ReLIFT. Internal."""
