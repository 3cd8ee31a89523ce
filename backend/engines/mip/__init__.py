"""The minimal iterative policy: noise and a second pass, in place of a generative model."""
