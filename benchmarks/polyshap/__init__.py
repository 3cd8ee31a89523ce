"""PolySHAP's own targets."""
