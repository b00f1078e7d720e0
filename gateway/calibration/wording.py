"""Says what the labels are, and what can or cannot be promised from them."""

from collections.abc import Iterator, Sequence

from gateway.calibration.labels import LabelSet
from gateway.calibration.threshold import Cut, LabelledScore, best_promise, cuts_of, fewest_labels, labels_like_these

_MAX_SAMPLINGS = 5


def about_labels(found: LabelSet) -> Iterator[str]:
    yield f"labels     {len(found.labels):,}, of which {_wrong(found.labels):,} wrong"
    if found.with_spot_checks:
        people = len(found.labels) - found.model_labels
        yield f"from       {found.model_labels:,} spot checks, which are a model's labels, and {people:,} by people"
    if found.left_out:
        yield "left out   " + ", ".join(f"{count:,} {why}" for why, count in found.left_out.items())
    if found.samplings:
        ways = ", ".join(f"{count:,} with {way}" for way, count in found.samplings.most_common(_MAX_SAMPLINGS))
        yield f"sampled    {ways}; a promise holds for a policy that samples alike"


def warnings_of(found: LabelSet) -> Iterator[str]:
    if found.verdicts and found.verdicts <= {"flag", "block"}:
        yield (
            "the labels cover only flagged or blocked answers, so they say nothing of those that pass. "
            "Label a random sample of all answers."
        )
    if found.not_chosen:
        yield (
            f"in {found.not_chosen:,} of {len(found.labels):,} answers the label is not for the sample that the "
            "consensus chose, so a promise holds for a policy with `serve: original`."
        )


def about_promise(found: LabelSet, cut: Cut, max_error: float, confidence: float) -> Iterator[str]:
    labels = found.labels
    yield f"threshold  {cut.threshold:g}"
    sure, most = _percent(confidence), _percent(max_error)
    if found.with_spot_checks:
        yield f"promise    with {sure} confidence, at most {most} of served passes are wrong or would be overruled"
        yield "scope      passes that are not sent on; an error that the strong model shares goes unseen"
        yield "           the threshold also blocks other answers that score lower, but not the strong model's"
    else:
        yield f"promise    with {sure} confidence, at most {most} of served answers are wrong"
    yield (
        f"coverage   {cut.served / len(labels):.1%}: {cut.served:,} are served, of which {cut.wrong:,} wrong; "
        f"{len(labels) - cut.served:,} are blocked, of which {_wrong(labels) - cut.wrong:,} wrong"
    )


def why_not(labels: Sequence[LabelledScore], max_error: float, confidence: float) -> str:
    cuts, fewest = cuts_of(labels), fewest_labels(max_error, confidence)
    goal = f"at most {_percent(max_error)} wrong with {_percent(confidence)} confidence"
    needed = labels_like_these(labels, max_error, confidence)
    if len(labels) < fewest:
        said = f"Too few labels: to promise {goal} takes at least {fewest:,}, all right and with high scores."
    elif needed:
        said = f"Too few labels: with these, no threshold can promise {goal}."
    else:
        said = f"The target cannot be reached: with these labels, no threshold can promise {goal}."
    if needed:
        said += f" If the proportions held, about {needed:,} labels would do."
    if best := best_promise(cuts, confidence):
        target, cut = best
        said += (
            f" The best promise is --max-error {target:g}, at threshold {cut.threshold:g} "
            f"and {cut.served / len(labels):.1%} coverage."
        )
    return said


def _wrong(labels: Sequence[LabelledScore]) -> int:
    return sum(not label.correct for label in labels)


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
