"""The built-in views: every `View` that a module of this package defines."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from mfcgpe_dist import views
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.views.view import Role, View

JOINT = View(
    "joint",
    parts=("bands", "impacts", "rhythm", "orders", "envelope", "harmonics"),
    role=Role(weight=0.05, exemplars="windows", duty="speed"),
)


@cache
def built_in_views() -> dict[str, View]:
    modules = (
        import_module(f"{views.__name__}.{each.name}") for each in iter_modules(views.__path__)
    )
    values = (value for module in modules for value in vars(module).values())
    return {value.name: value for value in values if isinstance(value, View)}


def views_named(names: tuple[str, ...]) -> tuple[View, ...]:
    known = built_in_views()
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no view {unknown[0]!r}. Choose from {', '.join(known)}.")
    return tuple(known[name] for name in names)
