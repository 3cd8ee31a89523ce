"""The web server: it assembles the page and the HTTP API, and serves them."""
