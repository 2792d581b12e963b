"""`python -m grammarkit`."""

import sys

from grammarkit.cli import main

if __name__ == "__main__":
    sys.exit(main())
