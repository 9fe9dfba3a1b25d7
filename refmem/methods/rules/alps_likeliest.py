"""The `maxspec` of ALPS Maxent."""

from .alps import AlpsConventions
from .likeliest import Likeliest


class AlpsLikeliest(AlpsConventions, Likeliest):
    """The point where ALPS's probability is largest, under a flat prior."""

    name = "alps_likeliest"
    default_prior = "1"
