"""CXR-QBA: from a chest X-ray report to a scene graph, and on to graded questions."""
