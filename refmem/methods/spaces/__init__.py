"""The spaces in which ln(ρ/m) is searched for, one class in each file."""

from refmem.errors import InputError, check_choice
from refmem.problem.settings import Search
from refmem.registry import classes_in

from .base import Space

SPACES: dict[str, type[Space]] = classes_in(__name__)


def space_of(search: Search) -> type[Space]:
    """Refuses a space that is not known, and keys that it lacks or does not use."""
    check_choice(search.space, SPACES, "search.space")
    space = SPACES[search.space]
    for key, given in vars(search).items():
        users = [f'"{name}"' for name, other in SPACES.items() if key in other.keys]
        if given is not None and users and key not in space.keys:
            raise InputError(f"search.{key}: only the space {' or '.join(users)} takes it; remove it")
    if space.needs_size and search.size is None:
        raise InputError(f'search.size: the space "{search.space}" needs a number of functions, or "grow"')
    return space
