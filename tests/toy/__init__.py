"""An engine that misbehaves on request, for testing the runner."""
