"""An objective with a hook. Workers import this module, so it imports nothing heavy."""

from dataclasses import replace


class Watched:
    """An objective that calls `hook(trees)` before it scores."""

    def __init__(self, objective, hook):
        self.objective, self.hook, self.rows = objective, hook, objective.rows

    def score(self, trees):
        self.hook(trees)
        return self.objective.score(trees)

    def digest(self):
        return self.objective.digest()


def watched(problem, hook):
    views = tuple(replace(view, objective=Watched(view.objective, hook)) for view in problem.views)
    return replace(problem, views=views)
