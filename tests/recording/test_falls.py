import random

from gateway.store.audit import falls


def steps(chance_at, count=3000, each=5):
    """Scores of 0 or 1, which are the noisiest."""
    drawn = random.Random(1)
    rights = [sum(drawn.random() < chance_at(at) for _ in range(each)) for at in range(count)]
    return [(at * 300, each, right, right, each) for at, right in enumerate(rights)]


def test_noise_is_no_fall():
    assert falls.find(steps(lambda at: 0.85)) == []


def test_a_long_noisy_fall_is_one_fall_with_its_true_ends():
    (fall,) = falls.find(steps(lambda at: 0.6 if 1000 <= at < 2000 else 0.9))
    assert abs(fall.start / 300 - 1000) <= 6
    assert abs(fall.end / 300 - 2000) <= 6


def test_a_decline_over_days_and_a_fall_from_a_new_high_are_found():
    for level in (lambda at: min(1, 1.2 - at / 5000), lambda at: 0.5 if at < 2000 else 1 if at < 2900 else 0.8):
        exact = [(at * 300, 5, 5 * level(at), 5 * level(at) ** 2, 5) for at in range(3000)]
        assert [fall.end for fall in falls.find(exact)] == [None]


def test_requests_without_scores_belong_to_the_fall_around_them_and_make_none():
    unscored = (900, 0, 0, 0, 7)
    assert falls.find([unscored]) == []
    assert falls.find([(0, 30, 30, 30, 30), (600, 0, 0, 0, 1), (3600, 30, 0, 0, 30), (3900, *unscored[1:])]) == [
        (3600, None, 1, 0, 37)
    ]


def test_the_falls_of_any_history_are_in_order_and_apart():
    for seed in range(100):
        levels = random.Random(seed).choices([0, 0.5, 0.8, 1, 1], k=30)
        found = falls.find(steps(lambda at, levels=levels: levels[at // 4], count=120, each=1 + seed % 12))
        times = [time for fall in found for time in fall[:2] if time is not None]
        assert times == sorted(set(times))
