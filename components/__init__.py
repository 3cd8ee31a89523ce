"""The page, the HTTP API and the command line. All of it is internal, and computes no result."""
