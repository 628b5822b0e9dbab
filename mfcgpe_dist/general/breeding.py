"""From a corpus to a general model: one sum of evolved formulas that judges all three faults."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.distributed.search import run_search
from mfcgpe_dist.general.corpus import SIMULATED, Corpus
from mfcgpe_dist.general.likelihood import HeldOutLikelihood, Likelihood, chances, unseen_faults
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.gp.primitives import ADD, FIRST_INPUT, MAX, MIN, MUL
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.gp.trees import Node, formula, parse, to_tokens
from mfcgpe_dist.lines.fault_lines import FAULTS, INPUT_NAMES, INPUTS
from mfcgpe_dist.lines.fault_signs import GeneralModel, Term
from mfcgpe_dist.search.best_trees import best_tree
from mfcgpe_dist.search.problem import Problem, ViewProblem
from mfcgpe_dist.settings import Execution, SearchSettings

SETTINGS = SearchSettings(
    islands=8,
    topology="none",
    population=100,
    generations=40,
    tournament=5,
    max_initial_depth=4,
    max_nodes=45,
    size_penalty=0.0002,
    constants=(0.2, 3.0),
)
# With these, and no input or weight below 0, more evidence never lowers a fault's odds. That holds
# on machines unlike any in the corpus, where formulas that subtract or divide went astray.
_RISING = (ADD, MUL, MIN, MAX)
PLAIN_INPUTS = [Node(FIRST_INPUT + column) for column in range(INPUTS)]
_SIMULATED_FOLDS = 3
_DIGITS = 3


def breed(
    corpus: Corpus, settings: SearchSettings, execution: Execution, credits: Sequence[str] = ()
) -> GeneralModel:
    """Each island's best tree gives its formulas, which are weighted with the plain inputs."""
    rules = Grammar(INPUTS, settings).rules()._replace(operators=np.array(_RISING))
    objective = HeldOutLikelihood(corpus, _folds(corpus))
    problem = Problem((ViewProblem("general", rules, objective),), settings)
    search = run_search(problem, execution, None)
    trees = [best_tree(problem, 0, [island])[0] for island in search.islands]
    formulas = [node for tree in trees for node in parse(tree).features()]
    return weighted([*formulas, *PLAIN_INPUTS], corpus, credits, search.evaluations)


def weighted(
    formulas: list[Node], corpus: Corpus, credits: Sequence[str] = (), evaluations: int = 0
) -> GeneralModel:
    """The model that weighs these formulas best. Those that repeat or add nothing are dropped."""
    table = corpus.inputs.transpose(1, 0, 2).reshape(-1, INPUTS)
    distinct = {construct(np.array(node.codes()), table).tobytes(): node for node in formulas}
    nodes = list(distinct.values())
    values = np.array([np.frombuffer(column).reshape(len(FAULTS), -1) for column in distinct])
    weights, bias = Likelihood(corpus.classes).best_weights(values)
    signs = chances(np.tensordot(weights, values, 1) + bias)
    # How often a fault leaves no sign is a fact about real machines, if the corpus has any.
    real = ~corpus.simulated | corpus.simulated.all()
    unseen = unseen_faults(signs[:, real], corpus.classes[real])
    inner, outer, ball = unseen.round(_DIGITS).tolist()
    terms = [_term(node, weight) for node, weight in zip(nodes, weights, strict=True)]
    return GeneralModel(
        bias=round(bias, _DIGITS),
        terms=sorted((term for term in terms if term.weight), key=lambda term: -term.weight),
        unseen=(inner, outer, ball),
        bred_on=Counter(SIMULATED if r.startswith(SIMULATED) else str(r) for r in corpus.rigs),
        credits=list(credits),
        evaluations=evaluations,
    )


def _folds(corpus: Corpus) -> Ints:
    """Each real rig is one. The simulated machines share a few, and none is in two."""
    rigs, folds = np.unique(corpus.rigs, return_inverse=True)
    return np.where(corpus.simulated, len(rigs) + folds % _SIMULATED_FOLDS, folds)


def _term(node: Node, weight: float) -> Term:
    nodes = [INPUT_NAMES[t] if isinstance(t, int) else t for t in to_tokens(node.codes())]
    return Term(round(float(weight), _DIGITS), formula(node, INPUT_NAMES), nodes)
