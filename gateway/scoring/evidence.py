"""Names what the samples disagree on: the field or span, and the rival values with their counts."""

from collections import Counter

from gateway.scoring.assessment import Dispute, Evidence
from gateway.scoring.ballots import AGAINST, Ballot, count
from gateway.scoring.reading import Readings
from gateway.scoring.voting import SampleVotes

MAX_NAMED = 20
_MAX_VALUE_CHARS = 200


def evidence_for(served: SampleVotes) -> tuple[Evidence, ...]:
    """Name what other samples dispute in the served one. Its least backed commitment comes first."""
    rows = [(ballot, ballot.rows[served.sample]) for ballot in served.ballots]
    doubted = served.doubted_details
    named = [(it, row) for it, row in rows if count(row, *AGAINST) and (not it.is_detail or row in doubted)]
    # Every ballot repeats that another sample is of another kind, so the first says it for all.
    named = [(it, row) for it, row in named if it is named[0][0] or it.is_detail or _has_own_rival(it, served.sample)]
    named.sort(key=lambda entry: count(entry[1], "same") / len(entry[1]))
    return tuple(evidence_of(ballot, served.sample) for ballot, _ in named[:MAX_NAMED])


def evidence_of(ballot: Ballot, sample: int) -> Evidence:
    """Samples that say the same in other words are counted together, under this sample's words if it is one."""
    leaders: list[int] = []
    counts = Counter[str]()
    for at in sorted(ballot.rows[sample], key=lambda at: at != sample):
        alike = (it for it in leaders if it in ballot.rows and ballot.rows[it][at].stance == "same")
        leader = next(alike, at)
        leaders += [at] if leader == at else []
        counts[ballot.said[leader].value] += 1
    values = tuple((shortened(value), times) for value, times in counts.most_common())
    _, start, end = ballot.said[sample]
    return Evidence(ballot.field or (None if ballot.is_detail else "answer"), start, end, values)


def disputes_of(served: SampleVotes, readings: Readings) -> tuple[Dispute, ...]:
    """Find the served sample's sentences that another sample contradicts."""
    found = []
    for ballot in served.ballots:
        row, (_, start, end) = ballot.rows[served.sample], ballot.said[served.sample]
        against = [at for at, relation in row.items() if relation.stance == "disputed"]
        if against and start is not None and end is not None:
            found.append(Dispute(start, end, readings[against[0]].text[slice(*ballot.said[against[0]][1:])]))
    return tuple(sorted({dispute[:2]: dispute for dispute in found}.values())[:MAX_NAMED])


def shortened(text: str) -> str:
    return text if len(text) <= _MAX_VALUE_CHARS else text[:_MAX_VALUE_CHARS] + "…"


def _has_own_rival(ballot: Ballot, sample: int) -> bool:
    return any(at in ballot.rows and it.stance in AGAINST for at, it in ballot.rows[sample].items())
