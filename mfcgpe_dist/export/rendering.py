"""The templates, and what all of them know of a model."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mfcgpe_dist import __version__
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.model.verdict import REASONS
from mfcgpe_dist.model.vote import FAMILIAR

# LaTeX has its own uses for braces.
_LATEX_MARKS: dict[str, Any] = {
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "block_start_string": "<%",
    "block_end_string": "%>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


def render(template: str, model: Model, filters: dict[str, Callable], **facts: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        **(_LATEX_MARKS if ".tex" in template else {}),
    )
    environment.filters.update(filters)
    return environment.get_template(template).render(
        model=model,
        frame=model.frame,
        preset=model.settings.preset,
        version=__version__,
        reasons=REASONS,
        familiar=FAMILIAR,
        **facts,
    )
