"""One package per paper. Engines never import each other."""
