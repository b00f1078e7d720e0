"""Replays a finished run through the detector."""

from collections.abc import Sequence
from typing import NamedTuple

from gateway.checks.loops.detector import Detector, Loop
from gateway.checks.loops.history import read_rounds
from gateway.wire.types import Json


class Replay(NamedTuple):
    loop: Loop | None
    """The run's first loop, in any of its tasks."""
    entropy: float
    """The entropy at the end of that loop's turn, or else at the last step."""
    entropy_onset: int | None
    steps: int


def replay(messages: Sequence[Json], detector: Detector) -> Replay:
    loop, entropy, onset, steps = None, 0.0, None, 0
    for turn in read_rounds(messages):
        steps += len(turn.steps)
        if not turn.steps:
            detector.forget()
        elif loop is None:
            loop = detector.watch(*turn.steps)
            entropy, onset = detector.entropy, onset or detector.entropy_onset
    return Replay(loop, entropy, onset, steps)
