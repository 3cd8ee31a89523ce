"""What every paper shares. Internal: `docs/api.md` lists what is public."""
