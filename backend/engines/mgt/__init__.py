"""Machine-text detection. Internal: run it through `backend.run`."""
