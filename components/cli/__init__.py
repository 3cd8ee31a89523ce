"""The `paperplay` command."""

from components.cli.commands import main

__all__ = ["main"]
