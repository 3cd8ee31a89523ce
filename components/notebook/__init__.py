"""What `import paperplay` offers. Its modules import heavy libraries only when called."""
