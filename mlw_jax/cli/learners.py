"""The learner that `--learner` and its settings name."""

from typing import Any

from mlw_jax.cli.console import say


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def named_learner(name: str, settings: dict[str, Any], others: list[str], **defaults: Any) -> Any:
    """`others` are the words of `--set`. The `defaults` serve, in silence, a learner that takes them."""
    from mlw_jax import registry
    from mlw_jax._core import checks

    taken = registry.arguments(kind := registry.find("learner", name))
    for unused in sorted(settings.keys() - taken):
        say(f"warning: {registry.name_key(kind)} has no use for {flag_of(unused)}")
    for other in others:
        key, equals, value = map(str.strip, other.partition("="))
        if not equals:
            raise ValueError(f"--set takes a key and a value, as in depth=3, not {other!r}")
        if registry.plain(key) not in taken:
            raise ValueError(checks.unknown("key", key, list(taken), name))
        settings = settings | {key: value}
    return registry.build(kind, **defaults | settings)
