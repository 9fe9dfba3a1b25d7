"""The `avspec` of ALPS Maxent."""

from .alps import AlpsConventions
from .bryan import Bryan


class AlpsAverage(AlpsConventions, Bryan):
    """Bryan's average with ALPS's probability, under a flat prior."""

    name = "alps_average"
    default_prior = "1"
