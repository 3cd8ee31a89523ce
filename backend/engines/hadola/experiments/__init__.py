"""One module for each experiment, under its public name."""
