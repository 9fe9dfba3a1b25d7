"""The largest inputs that refmem accepts. They are checked before any call into a C library."""

DIGITS = 2_000
GRID_POINTS = 200_000
BLURRED_POINTS = 5_000  # of the grid, under preblur
BASIS_NODES = 6_000  # of the quadrature behind a continuous basis
SPECTRUM_NODES = 40_000  # and behind a continuous spectrum
DATA_POINTS = 50_000
LEGENDRE_ORDER = 2_000
KERNEL_ENTRIES = 50_000_000
COVARIANCE_ROWS = 2_000
CONSTRAINTS = 100
MODELS = 100
OBSERVABLES = 1_000
ALPHA_POINTS = 1_000
EXPONENT = 10_000  # of ten, in any number given
NUMBER_LENGTH = 40_000  # characters
EXPRESSION_LENGTH = 4_000  # characters
EXPRESSION_DEPTH = 200
SMALLEST_FLOOR_EXPONENT = -250
WORKING_BITS = 60_000
FILE_BYTES = 200_000_000  # of a problem file or a table
TABLE_LINES = 250_000
LINE_LENGTH = 10_000_000  # characters, in a table
TABLE_NUMBERS = 5_000_000
