"""Serves the dashboard, here and on Hugging Face Spaces."""

import sys

from components.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
