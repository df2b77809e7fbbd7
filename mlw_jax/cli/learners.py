"""The learner that `--learner` and its settings name."""

from typing import TYPE_CHECKING

from mlw_jax.cli.console import say
from mlw_jax.cli.options import flag_of

if TYPE_CHECKING:
    from mlw_jax._core.protocols import Learner


def named_learner(name: str, settings: dict[str, object], others: list[str], **defaults: object) -> "Learner":
    """`others` are the words of `--set`. The `defaults` serve, in silence, a learner that takes them."""
    from mlw_jax import registry
    from mlw_jax._core import checks
    from mlw_jax._core.declarations import plain

    kind = registry.find("learner", name)
    chosen: dict[str, object] = {}
    for other in others:
        key, equals, value = map(str.strip, other.partition("="))
        if not equals:
            raise ValueError(f"--set takes a key and a value, as in depth=3, not {other!r}")
        chosen[plain(key).replace(".", "_")] = value
    learner: Learner = registry.build(kind, **defaults | settings | chosen)
    keys = registry.keys_of(learner)
    unknown = chosen.keys() - keys
    if unknown:
        raise ValueError(checks.unknown("key", min(unknown), keys, name))
    for unused in sorted(settings.keys() - keys):
        say(f"warning: {registry.name_key(kind)} has no use for {flag_of(unused)}")
    return learner
