"""NPSQ. Internal: run it through `backend.run`."""
