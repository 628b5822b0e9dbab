"""The source of the package's functions, and of everything that they use."""

import ast
import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any


class NotPortable(Exception):
    """A function steps outside what can be exported: a fault of this package, not of its input."""


@dataclass(frozen=True)
class Definition:
    node: ast.FunctionDef | ast.ClassDef
    scope: dict[str, Any]  # its module's globals

    @property
    def portable(self) -> bool:
        return any(ast.unparse(each) == "portable" for each in self.node.decorator_list)


@dataclass(frozen=True)
class Program:
    definitions: dict[str, Definition]  # each comes after those that it uses
    constants: dict[str, Any]


def gather(roots: Iterable[Any]) -> Program:
    """The functions `roots`, with the functions, classes and constants that they reach."""
    program, seen = Program({}, {}), dict[str, Any]()

    def visit(name: str, value: Any) -> None:
        if name in seen:
            if repr(seen[name]) != repr(value):
                raise NotPortable(f"Two modules give the name {name} to different things.")
            return
        seen[name] = value
        if callable(value):
            definition = _definition(name, value)
            for used in _globals_used(definition):
                visit(used, definition.scope[used])
            program.definitions[name] = definition
        elif not isinstance(value, ModuleType):
            program.constants[name] = value

    for root in roots:
        visit(root.__name__, root)
    return program


def _definition(name: str, value: Any) -> Definition:
    plain = getattr(value, "__wrapped__", value)
    node = ast.parse(inspect.getsource(plain)).body[0]
    if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.name != name:
        raise NotPortable(f"{name} must be a function that is imported under its own name.")
    return Definition(node, getattr(plain, "__globals__", {}))


def _globals_used(definition: Definition) -> list[str]:
    body = definition.node.body
    own = names_in(body, ast.Store)
    own += [each.arg for each in ast.walk(definition.node) if isinstance(each, ast.arg)]
    return [name for name in names_in(body) if name in definition.scope and name not in own]


def names_in(nodes: Iterable[ast.AST], context: type[ast.expr_context] = ast.Load) -> list[str]:
    """Every name that is read (or, with `ast.Store`, assigned), as often as it is."""
    found = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return [each.id for each in found if isinstance(each.ctx, context)]
