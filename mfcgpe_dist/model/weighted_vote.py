"""The default vote on one window. docs/robust.md gives the reasons.

learnt       softmax of the KNNs' evidence, among the classes that this machine was trained on
trust        the chance that this applies: it rises with the margin and falls with strangeness
probability  (trust * learnt + (1 - trust) * prior) * the likelihood of the signs, normalised
"""

import math

from mfcgpe_dist.compiled import Floats, Ints, portable
from mfcgpe_dist.gp.knn import best_of
from mfcgpe_dist.loops import clear
from mfcgpe_dist.model.vote import (
    DISPUTED,
    FAMILIAR,
    KNNS,
    NO_VIEW,
    OTHER_MACHINE,
    PLAIN,
    STRANGE,
    STRANGE_AT_TRAINED_SPEED,
    TOO_QUIET,
    UNSTATED,
    UNTRAINED,
    UNTRAINED_SIGN,
    Rules,
    Tally,
    find_strangeness,
    normalise,
)

SIGNS = 3  # inner, outer and ball; "no sign" comes after them
RACES = 2
# A race whose order is not given may be damaged, and its harmonics may pass for the other's.
UNREAD_ODDS = 0.5
REACH = 3.0  # the squared distance beyond which only ratios of distances count
HEALTHY_ODDS = 2.0  # against any one fault, where the machine's own faults were not all trained
UNSEEN_ODDS = 0.4  # of a class that was trained on other machines only, against all the rest

# The log odds of trust: a logistic fit to held-out speeds, loads, bearings, machines and classes.
USUAL_TRUST = 3.5
BY_MARGIN = 1.5
BY_STRANGENESS = 4.5
BY_NEW_SPEED = 5.0
BY_NEW_MACHINE = 4.0
LEAST_MARGIN = 0.05
MOST_MARGIN = 3.0
LONE_MARGIN = 0.3  # of a class with no rival on its machine
UNKNOWN_SPEED_GAP = 0.02

SAME_SPEED = 0.001
VERY_STRANGE = math.log(2.0)
UNEXCUSED = 0.4  # the most trust that is left to a very strange window at a trained speed
QUIET = math.log(3.0)
UNLIKELY = 0.1


@portable
def weigh(nearest: Floats, trained: Floats, weight: float, evidence: Floats) -> None:
    """Count against each class how much further it lies than the nearest of the `trained` ones.

    Distances say nothing of a class that was trained on other machines only, so it ranks last.
    """
    least = math.inf
    most = 0.0
    for label in range(len(nearest)):
        if trained[label] > 0.0:
            least = min(least, nearest[label])
            most = max(most, nearest[label])
    for label in range(len(nearest)):
        distance = nearest[label] if trained[label] > 0.0 else most + 1e-9
        evidence[label] -= weight * (distance - least) / (REACH + least)


@portable
def read_signs(columns: Ints, features: Floats, signs: Floats) -> bool:
    """The chance of each sign, on the channel that shows it best. False if none can be read."""
    clear(signs)
    readable = False
    for at in range(len(columns)):
        if not math.isnan(features[columns[at]]):
            readable = True
            signs[at % SIGNS] = max(signs[at % SIGNS], features[columns[at]])
    signs[SIGNS] = 1.0 - signs[best_of(signs)]
    likeliest = signs[best_of(signs)]
    for race in range(RACES):
        unread = readable
        for channel in range(len(columns) // SIGNS):
            unread = unread and math.isnan(features[columns[SIGNS * channel + race]])
        if unread:
            signs[race] = UNREAD_ODDS * likeliest
    normalise(signs)
    return readable


@portable
def machine_in_question(rules: Rules, stated: int, tally: Tally) -> int:
    """Its row of `rules.trained`. With no name given, that of the most similar spectrum."""
    if stated == UNSTATED and rules.spectrum_view >= 0:
        closest = tally.closest[KNNS * rules.spectrum_view + PLAIN]
        if closest >= 0:
            return rules.machines[closest]
    return stated if stated >= 0 else len(rules.trained) - 1


@portable
def gather_evidence(rules: Rules, trained: Floats, tally: Tally) -> float:
    """Each view's evidence, and their sum in `probabilities`. Returns the weight that voted."""
    clear(tally.probabilities)
    voted = 0.0
    for view in range(len(tally.evidence)):
        evidence = tally.evidence[view]
        clear(evidence)
        for knn in range(KNNS):
            nearest = tally.nearest[KNNS * view + knn]
            if not math.isnan(nearest[0]):
                weigh(nearest, trained, rules.weights[view, knn], evidence)
                voted += rules.weights[view, knn]
        for label in range(len(evidence)):
            tally.probabilities[label] += evidence[label]
    return voted


@portable
def margin_of(totals: Floats, trained: Floats, winner: int, voted: float) -> float:
    """The winner's lead over its nearest rival, for each unit of weight."""
    lead = math.inf
    for label in range(len(totals)):
        if label != winner and trained[label] > 0.0:
            lead = min(lead, totals[winner] - totals[label])
    return min(lead / max(voted, 1e-9), MOST_MARGIN) if lead < math.inf else LONE_MARGIN


@portable
def log_strangeness(rules: Rules, tally: Tally, label: int, same_speed: bool) -> float:
    """From one class, averaged over the views. The spectrum counts as much as half of them all.

    At a trained speed nothing excuses it, so one very strange view of the machine is enough.
    """
    total = 0.0
    count = 0
    spectrum = math.nan
    worst = -math.inf
    for view in range(len(tally.strangeness)):
        nearest = tally.nearest[KNNS * view + PLAIN]
        if not math.isnan(nearest[0]):
            own = 0.5 * math.log(nearest[label] / rules.limits[view, label] + 1e-3)
            total += own
            count += 1
            spectrum = own if view == rules.spectrum_view else spectrum
            worst = own if own > worst and rules.carries[view] == 0 else worst
    mean = total / max(count, 1)
    mean = mean if math.isnan(spectrum) else (2.0 * mean + spectrum) / 3.0
    return worst if same_speed and worst > max(mean, VERY_STRANGE) else mean


@portable
def speed_gap(rules: Rules, machine: int, log_speed: float) -> float:
    """How far the speed lies from those that the machine was trained at, in its logarithm."""
    gap = math.inf
    for row in range(len(rules.speeds)):
        if rules.speeds[row, 0] == machine or machine == len(rules.trained) - 1:
            distance = abs(log_speed - rules.speeds[row, 1])
            gap = distance if distance < gap else gap
    return min(gap, 1.0) if gap < math.inf else UNKNOWN_SPEED_GAP


@portable
def too_quiet(rules: Rules, features: Floats, gap: float) -> bool:
    """In every live channel. A slower shaft is allowed to be quieter."""
    quiet = False
    for channel in range(len(rules.level_columns)):
        below = rules.quietest[channel] - features[rules.level_columns[channel]]
        if below <= QUIET + 2.0 * gap:
            return False
        quiet = quiet or below > 0.0
    return quiet


@portable
def sign_likelihood(rules: Rules, tally: Tally, label: int) -> float:
    likelihood = 0.0
    for sign in range(SIGNS + 1):
        likelihood += tally.signs[sign] * rules.signatures[label, sign]
    return likelihood


@portable
def learn(rules: Rules, trained: Floats, readable: bool, tally: Tally) -> None:
    """Turn the summed evidence in `probabilities` into the learnt chances."""
    chances = tally.probabilities
    best = chances[best_of(chances)]
    for label in range(len(chances)):
        chances[label] = math.exp(chances[label] - best) * trained[label]
    normalise(chances)
    for label in range(len(chances)):
        if trained[label] == 0.0:
            chances[label] = UNSEEN_ODDS if readable else UNSEEN_ODDS * UNLIKELY
    normalise(chances)


@portable
def combine(rules: Rules, trust: float, elsewhere: bool, readable: bool, tally: Tally) -> None:
    """The formula above. The evidence is rescaled to show what each view counted for."""
    prior = tally.by_signs
    for label in range(len(prior)):
        prior[label] = HEALTHY_ODDS if label == rules.healthy and elsewhere and readable else 1.0
    normalise(prior)
    for label in range(len(prior)):
        likelihood = sign_likelihood(rules, tally, label) if readable else 1.0
        mixed = trust * tally.probabilities[label] + (1.0 - trust) * prior[label]
        tally.probabilities[label] = mixed * likelihood
        tally.by_signs[label] = prior[label] * likelihood
        for view in range(len(tally.evidence)):
            tally.evidence[view, label] *= trust
        if readable:
            tally.evidence[rules.signs_view, label] += math.log(likelihood)
    normalise(tally.probabilities)
    normalise(tally.by_signs)


@portable
def hold_to(ceiling: float, probabilities: Floats) -> None:
    """Draw the chances toward each other until the best is at most `ceiling`; it stays the best."""
    even = 1.0 / len(probabilities)
    lead = probabilities[best_of(probabilities)] - even
    kept = min(1.0, max(ceiling - even, 1e-3) / max(lead, 1e-9))
    for label in range(len(probabilities)):
        probabilities[label] = even + kept * (probabilities[label] - even)


@portable
def weighted_vote(rules: Rules, features: Floats, machine: int, tally: Tally) -> int:
    """Fill in the evidence and each class's probability. Returns the window's status."""
    silent = find_strangeness(rules, tally) == NO_VIEW
    readable = read_signs(rules.sign_columns, features, tally.signs)
    here = machine_in_question(rules, machine, tally)
    trained = rules.trained[here]
    voted = gather_evidence(rules, trained, tally)
    learnt = best_of(tally.probabilities)
    margin = margin_of(tally.probabilities, trained, learnt, voted)
    gap = speed_gap(rules, here, features[len(features) - 1])
    new = machine == UNTRAINED
    strangeness = log_strangeness(rules, tally, learnt, gap < SAME_SPEED and not new)
    excuse = -BY_NEW_MACHINE * (1.0 - rules.transfer) if new else BY_NEW_SPEED * math.sqrt(gap)
    unexcused = gap < SAME_SPEED and not new and strangeness > VERY_STRANGE
    odds = USUAL_TRUST + BY_MARGIN * math.log(LEAST_MARGIN + margin) + excuse
    trust = 1.0 / (1.0 + math.exp(min(BY_STRANGENESS * strangeness - odds, 30.0)))
    trust = min(trust, UNEXCUSED) if unexcused else trust

    elsewhere = new
    for label in range(len(trained)):
        elsewhere = elsewhere or trained[label] == 0.0
    learn(rules, trained, readable, tally)
    combine(rules, trust, elsewhere, readable, tally)

    # A verdict is as sure as the better of its two grounds. That nothing shows is a ground for
    # "healthy" only where no healthy examples of the machine could have been expected to match.
    winner = best_of(tally.probabilities)
    by_views = trust if winner == learnt else 0.0
    by_signs = tally.by_signs[winner] if readable and (new or winner != rules.healthy) else 0.0
    sign = best_of(tally.signs)
    status = FAMILIAR
    if silent:
        status = NO_VIEW
    elif readable and sign < SIGNS and sign_likelihood(rules, tally, winner) < UNLIKELY:
        status = UNTRAINED_SIGN
    elif not new and (sign == SIGNS or not readable) and too_quiet(rules, features, gap):
        status = TOO_QUIET
    ceiling = max(by_views + (1.0 - by_views) / len(trained), by_signs)
    hold_to(ceiling if status == FAMILIAR else 0.0, tally.probabilities)
    if status != FAMILIAR or max(by_views, by_signs) >= 0.5:
        return status
    if new:
        return OTHER_MACHINE
    if winner != learnt:
        return DISPUTED
    if strangeness > 0.0:
        return STRANGE_AT_TRAINED_SPEED if gap < SAME_SPEED else STRANGE
    return FAMILIAR
