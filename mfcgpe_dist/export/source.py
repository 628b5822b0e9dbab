"""The source of the package's functions and records, and of everything that they use."""

import ast
import inspect
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any


class NotPortable(Exception):
    """A function steps outside what can be exported: a fault of this package, not of its input."""


@dataclass(frozen=True)
class Definition:
    node: ast.FunctionDef | ast.ClassDef

    @property
    def portable(self) -> bool:
        return any(ast.unparse(each) == "portable" for each in self.node.decorator_list)

    @property
    def fields(self) -> dict[str, ast.expr]:
        """A record's fields and their annotations. Nothing else has any."""
        if not isinstance(self.node, ast.ClassDef):
            return {}
        annotated = (each for each in self.node.body if isinstance(each, ast.AnnAssign))
        return {ast.unparse(each.target): each.annotation for each in annotated}


@dataclass(frozen=True)
class Program:
    """Things from many modules in one namespace, where `_` is added to a name that is taken."""

    definitions: dict[str, Definition] = field(default_factory=dict)  # each after those it uses
    constants: dict[str, Any] = field(default_factory=dict)
    names: dict[Any, str] = field(default_factory=dict)  # of the functions and classes


def gather(roots: Iterable[Any], taken: Iterable[str] = (), left: Iterable[Any] = ()) -> Program:
    """The `roots`, with the functions, classes and constants that they reach.

    The earlier roots have first call on their names, after those `taken` by hand-written code.
    That code also stands in for the functions that are `left` out.
    """
    program, owners, visited = Program(), dict[str, Any].fromkeys(taken), set(left)

    def claim(name: str, value: Any) -> str:
        while repr(owners.setdefault(name, value)) != repr(value):
            name += "_"
        return name

    def visit(name: str, value: Any) -> str:
        if not callable(value):
            program.constants[name := claim(name, value)] = value
            return name
        name = program.names[value] = claim(value.__name__, value)
        if value not in visited:
            visited.add(value)
            definition, scope = _definition(value)
            renamed = {used: visit(used, scope[used]) for used in _globals_used(definition, scope)}
            for node in ast.walk(definition.node):
                if isinstance(node, ast.Name):
                    node.id = renamed.get(node.id, node.id)
            definition.node.name = name
            program.definitions[name] = definition
        return name

    for name, root in [(claim(root.__name__, root), root) for root in roots]:
        visit(name, root)
    return program


def _definition(value: Any) -> tuple[Definition, dict[str, Any]]:
    """And its module's globals."""
    plain = getattr(value, "__wrapped__", value)
    node = ast.parse(inspect.getsource(plain)).body[0]
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        raise NotPortable(f"{value} must be a function or a class at the top of its module.")
    scope = getattr(plain, "__globals__", None) or vars(sys.modules[plain.__module__])
    return Definition(node), scope


def _globals_used(definition: Definition, scope: dict[str, Any]) -> list[str]:
    """Of annotations only records count, and a record's methods are left behind."""
    node, body = definition.node, [] if definition.fields else definition.node.body
    parameters = [each for each in ast.walk(node) if isinstance(each, ast.arg)]
    kinds = [*definition.fields.values(), *(each.annotation for each in parameters)]
    records = [
        kind.id
        for kind in kinds
        if isinstance(kind, ast.Name) and hasattr(scope.get(kind.id), "_fields")
    ]
    own = {*names_in(body, ast.Store), *(each.arg for each in parameters)}
    defaults = node.args.defaults if isinstance(node, ast.FunctionDef) else []
    used = (name for name in names_in([*defaults, *body]) if name in scope and name not in own)
    return [name for name in (*records, *used) if not isinstance(scope[name], ModuleType)]


def names_in(nodes: Iterable[ast.AST], context: type[ast.expr_context] = ast.Load) -> list[str]:
    """Every name that is read (or, with `ast.Store`, assigned), as often as it is."""
    found = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return [each.id for each in found if isinstance(each.ctx, context)]
