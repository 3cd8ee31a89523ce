"""The same experiment, once for each way of running it."""
