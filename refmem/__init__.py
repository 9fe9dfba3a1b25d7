"""Maximum-entropy spectra and bases with every printed digit proved.

The public names are listed in __init__.pyi, where type checkers and editors see them. Each is imported on first
use: pytest loads this file at every start, and `refmem --help` should not wait for numpy.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
