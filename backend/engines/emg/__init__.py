"""EMBridge. Internal: run it through `backend.run`."""
