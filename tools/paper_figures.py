"""Draw every figure of both papers, and print the numbers behind them.

python tools/paper_figures.py [FOLDER] [--paper extended-mem | generalized-entropies]
"""

import argparse

from figures import extended_mem, generalized_entropies

PAPERS = {"extended-mem": extended_mem, "generalized-entropies": generalized_entropies}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", default="docs/images")
    parser.add_argument("--paper", choices=PAPERS)
    arguments = parser.parse_args()
    for name in [arguments.paper] if arguments.paper else PAPERS:
        PAPERS[name].main(arguments.folder)
