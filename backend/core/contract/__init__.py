"""What every engine declares and returns: its paper, settings, results, errors and lessons."""
