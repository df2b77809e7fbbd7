"""Whether the theorems, which assume true labels and attributes, hold in an environment."""

from mlw_jax._core.authorship import is_ours
from mlw_jax._core.capabilities import offers
from mlw_jax._core.nesting import inner_parts
from mlw_jax._core.parts import noise_of, role_of


def is_noiseless(environment: object) -> bool:
    """False also where it is not known, as when it has `flips` and does not state their chance."""
    if offers(environment, "corrupts") or _overrides_our_flips(type(environment)):
        return False
    inner = (one for one in inner_parts(environment).values() if role_of(one) == "environment")
    return bool(noise_of(environment) == 0) and all(map(is_noiseless, inner))


def _overrides_our_flips(kind: type) -> bool:
    """The `noise` that such a class inherits says nothing of its own flips."""
    authors = {is_ours(vars(base)["flips"]) for base in kind.__mro__ if "flips" in vars(base)}
    return len(authors) > 1
