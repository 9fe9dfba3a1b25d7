"""python -m checker RESULT..."""

import sys

from .folder import report

if __name__ == "__main__":
    sys.exit(report(sys.argv[1:]) if sys.argv[1:] else print("usage: python -m checker RESULT...") or 2)
