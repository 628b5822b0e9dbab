"""A model as one Python file that needs numpy alone."""

import ast
from typing import Any

from mfcgpe_dist.export.literals import python_value
from mfcgpe_dist.export.rendering import render
from mfcgpe_dist.export.source import Definition, gather
from mfcgpe_dist.export.vectorising import HELPERS, vectorised
from mfcgpe_dist.model.ensemble import Ensemble
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.model.verdict import REASONS
from mfcgpe_dist.model.vote import FAMILIAR, judge
from mfcgpe_dist.views.extraction import paper_table, robust_table, unusable_rows
from mfcgpe_dist.views.kinematics import kinematics_table
from mfcgpe_dist.views.windows import flat_rows


def python_file(model: Model) -> str:
    roots: list[Any] = [judge]
    if model.frame:
        table = paper_table if model.settings.preset == "paper" else robust_table
        roots += [table, kinematics_table, flat_rows, unusable_rows]
    program, ensemble = gather(roots), Ensemble(model)
    functions = [plain_python(each) for each in program.definitions.values()]
    helpers = gather(each for each in HELPERS if each.__name__ in "".join(functions))
    return render(
        "predictor.py.j2",
        model,
        {"python": python_value},
        constants=program.constants,
        functions=[*map(plain_python, helpers.definitions.values()), *functions],
        fixed=ensemble.constants,
        buffers=ensemble.buffers(),
        reasons=REASONS,
        familiar=FAMILIAR,
    )


def plain_python(definition: Definition) -> str:
    """The source, without the decorator that compiles it."""
    node = vectorised(definition.node) if definition.portable else definition.node
    lines = ast.unparse(node).splitlines()
    return "\n".join(lines[len(definition.node.decorator_list) :])
