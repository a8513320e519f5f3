"""`python -m zoo`, which is also how torchrun starts the command."""

import sys

from zoo.cli import main

if __name__ == "__main__":
    sys.exit(main())
