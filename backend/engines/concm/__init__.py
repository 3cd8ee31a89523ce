"""ConCM: new classes from a few pictures, with calibrated prototypes and a matched structure."""
