"""Reading replays, and comparing what roccv draws with what a library does."""

from collections import Counter, defaultdict

import numpy as np

DRAWS = 4000


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test, which equal distributions fail about once in 10,000 seeds."""
    ours, theirs = np.sort(ours), np.sort(theirs)
    points = np.concatenate([ours, theirs])
    gap = np.searchsorted(ours, points, "right") / len(ours) - np.searchsorted(
        theirs, points, "right"
    ) / len(theirs)
    assert np.abs(gap).max() < 2.2 * np.sqrt(1 / len(ours) + 1 / len(theirs))


def assert_same_columns(ours, theirs):
    for own, other in zip(np.transpose(ours), np.transpose(theirs), strict=True):
        assert_same_distribution(own, other)


def assert_same_shares(ours, theirs):
    """Each kind of item comes as often in both lists, to within 4.5 deviations."""
    ours, theirs = Counter(ours), Counter(theirs)
    sizes = np.array([ours.total(), theirs.total()])
    for kind in ours | theirs:
        share = (ours[kind] + theirs[kind]) / sizes.sum()
        deviation = np.sqrt(share * (1 - share) * (1 / sizes).sum())
        assert abs(ours[kind] / sizes[0] - theirs[kind] / sizes[1]) <= 4.5 * deviation, kind


def assert_same_operations(ours, theirs):
    """Each draw is a list of names and amounts."""
    for describe in len, lambda draw: tuple(name for name, _ in draw[:2]):
        assert_same_shares(map(describe, ours), map(describe, theirs))
    amounts = defaultdict(lambda: ([], []))
    for side, draws in enumerate([ours, theirs]):
        for name, amount in (operation for draw in draws for operation in draw):
            amounts[name][side].append(round(amount, 3))
    assert_same_shares(*([name for draw in draws for name, _ in draw] for draws in (ours, theirs)))
    for own, other in amounts.values():
        assert_same_distribution(own, other)


def stages_of(replay):
    """A flat replay as names and arguments, where those with no key go by their place."""
    stages = []
    for stage in replay.split("|"):
        name, _, text = stage.partition("=")
        pairs = (argument.rpartition("=") for argument in text.split(",") if argument)
        stages.append((name, {key or place: value for place, (key, _, value) in enumerate(pairs)}))
    return [stage for stage in stages if stage[0] != "copy"]


def numbers(text):
    return [float(number) for number in text.replace("x", ":").split(":")]
