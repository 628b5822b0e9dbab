"""Portable functions as C99 functions."""

import ast
from collections import defaultdict
from textwrap import fill

from mfcgpe_dist.export.c_expressions import (
    NUMBERS,
    Expressions,
    Signature,
    c_type,
    global_name,
    local_name,
)
from mfcgpe_dist.export.literals import c_number
from mfcgpe_dist.export.source import NotPortable, Program, names_in


def translate(program: Program) -> str:
    """The program's constants as macros, its records as structs, and its functions as static."""
    signatures: dict[str, Signature] = {}
    parts = []
    for name, definition in program.definitions.items():
        expressions = Expressions(name, program.constants, signatures)
        if definition.fields:
            fields = {field: expressions.kind(each) for field, each in definition.fields.items()}
            members = "".join(f"    {each};\n" for each in _declarations(fields))
            parts.append(f"typedef struct {{\n{members}}} {global_name(name)};")
            signatures[name] = Signature(fields, name)
        elif definition.portable and isinstance(definition.node, ast.FunctionDef):
            function = _Function(definition.node, expressions)
            parts.append(function.text())
            signatures[name] = function.signature
        else:
            raise NotPortable(f"{name} is called by a portable function, and is not one itself.")
    macros = (
        f"#define {global_name(name)} ({c_number(value)})"
        for name, value in program.constants.items()
    )
    return "\n\n".join(["\n".join(macros), *parts])


def _declarations(kinds: dict[str, str]) -> list[str]:
    return [f"{c_type(kind)} {local_name(name)}" for name, kind in kinds.items()]


class _Function:
    def __init__(self, node: ast.FunctionDef, expressions: Expressions) -> None:
        self.node, self.expressions = node, expressions
        self.variables = expressions.variables
        self.variables.update({each.arg: self._kind(each.annotation) for each in node.args.args})
        self.signature = Signature(dict(self.variables), self._kind(node.returns))
        self.loops = 0

    def _kind(self, annotation: ast.expr | None) -> str:
        if annotation is None:
            raise self.expressions.refusal(self.node.args, "lacks an annotation")
        return self.expressions.kind(annotation)

    def text(self) -> str:
        comment = ast.get_docstring(self.node)
        body = self._block(self.node.body[1:] if comment else self.node.body)
        parameters, returns = self.signature
        declared = ", ".join(_declarations(parameters)) or "void"
        head = f"static {c_type(returns)} {global_name(self.node.name)}({declared})"
        lines = [head, "{", *self._locals(), *body, "}"]
        if comment:
            lines.insert(
                0, fill(f"/* {comment.replace('*/', '* /')} */", 100, subsequent_indent="   ")
            )
        return "\n".join(lines)

    def _locals(self) -> list[str]:
        """Declared at the top, since a Python variable outlives the block that assigns it."""
        groups = defaultdict(list)
        for name, kind in self.variables.items():
            if name not in self.signature.parameters:
                groups[kind].append(f"{local_name(name)} = {'0' if kind in NUMBERS else '{0}'}")
        read = names_in(self.node.body)
        lines = [f"{c_type(kind)} {', '.join(names)};" for kind, names in groups.items()]
        lines += [f"(void){local_name(name)};" for name in self.variables if name not in read]
        return [f"    {line}" for line in lines]

    def _block(self, statements: list[ast.stmt]) -> list[str]:
        return [f"    {line}" for each in statements for line in self._statement(each)]

    def _statement(self, node: ast.stmt) -> list[str]:
        typed = self.expressions.typed
        match node:
            case ast.Assign([target], value):
                return [self._assignment(target, value)]
            case ast.AugAssign(target, operator, value):
                return [self._assignment(target, ast.BinOp(target, operator, value))]
            case ast.Expr(ast.Call() as call):
                return [f"{self.expressions.value(call).text};"]
            case ast.Return(None):
                return ["return;"]
            case ast.Return(ast.expr() as value):
                return [f"return {typed(value, self.signature.returns).text};"]
            case ast.Break() | ast.Continue():
                return [f"{ast.unparse(node)};"]
            case ast.If():
                return self._branches(node)
            case ast.While(test, body, []):
                return [f"while ({typed(test, 'bool').text}) {{", *self._block(body), "}"]
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), bounds, []), body, []):
                return [*self._loop_head(name, bounds), *self._block(body), "}"]
        raise self.expressions.refusal(node)

    def _assignment(self, target: ast.expr, source: ast.expr) -> str:
        value = self.expressions.value(source)
        if isinstance(target, ast.Name):
            self.variables.setdefault(target.id, value.kind)
        if isinstance(target, ast.Attribute):
            raise self.expressions.refusal(target, "is a record's field, which cannot change")
        place = self.expressions.value(target)
        if not isinstance(target, ast.Name) and place.kind not in NUMBERS:
            raise self.expressions.refusal(target, "is many values, so it must be filled in a loop")
        return f"{place.text} = {self.expressions.typed(source, place.kind).text};"

    def _branches(self, node: ast.If) -> list[str]:
        lines = [f"if ({self.expressions.typed(node.test, 'bool').text}) {{"]
        lines += self._block(node.body)
        match node.orelse:
            case []:
                return [*lines, "}"]
            case [ast.If() as further]:
                first, *rest = self._branches(further)
                return [*lines, f"}} else {first}", *rest]
        return [*lines, "} else {", *self._block(node.orelse), "}"]

    def _loop_head(self, name: str, bounds: list[ast.expr]) -> list[str]:
        """As in Python, the bounds are read once, and the variable keeps its last value."""
        texts = [self.expressions.typed(each, "int").text for each in bounds]
        start, stop, step = ["0", *texts, "1"] if len(texts) == 1 else [*texts, "1"][:3]
        if not step.removeprefix("-").isdigit() or int(step) == 0:
            raise self.expressions.refusal(
                bounds[-1], "must be a written number, as a range's step"
            )
        if self.variables.setdefault(name, "int") != "int":
            raise self.expressions.refusal(ast.Name(name), "must be an int, to count a loop")
        self.loops += 1
        at, end, sign = f"at_{self.loops}", f"end_{self.loops}", "<" if int(step) > 0 else ">"
        return [
            f"for (Int {at} = {start}, {end} = {stop}; {at} {sign} {end}; {at} += {step}) {{",
            f"    {local_name(name)} = {at};",
        ]
