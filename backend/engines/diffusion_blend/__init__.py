"""Diffusion Blend. Internal: run it through `backend.run`."""
