"""`python -m components.cli` is the `paperplay` command, for a checkout that is not installed."""

import sys

from components.cli import main

if __name__ == "__main__":
    sys.exit(main())
