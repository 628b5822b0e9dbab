from collections import Counter

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from mfcgpe_dist import MultiViewGPClassifier
from mfcgpe_dist.gp.grammar import Grammar
from tests.plain_fitness import deap_features


@pytest.mark.parametrize("k", [1, 3])
def test_three_knns_vote_and_the_fittest_view_settles_a_draw(k):
    generator = np.random.default_rng(0)
    labels = np.arange(360) % 6
    table = generator.normal(size=(6, 9))[labels] + generator.normal(size=(360, 9))
    views = {"a": range(3), "b": range(3, 6), "c": range(6, 9)}
    model = MultiViewGPClassifier(views, preset="paper", generations=4, config={"neighbours": k})
    model.fit(table[:60], labels[:60])
    votes = []
    for view in sorted(model.model_.views, key=lambda view: -view.fitness):
        grammar = Grammar(3, model.model_.settings)
        made = deap_features(grammar, grammar.tree(view.codes()), table[:, view.columns])
        knn = make_pipeline(MinMaxScaler(), KNeighborsClassifier(k, algorithm="kd_tree"))
        votes.append(knn.fit(made[:60], labels[:60]).predict(made[60:]))
    ballots = list(zip(*votes, strict=True))
    assert any(len(set(ballot)) == 3 for ballot in ballots)
    expected = [Counter(ballot).most_common(1)[0][0] for ballot in ballots]
    assert model.predict(table[60:]).tolist() == expected
