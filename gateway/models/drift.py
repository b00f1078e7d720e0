"""The start-up test: does int8, on this CPU, give the answers that fp32 gave at export?

That depends on the model, whose activations may have outliers that eight bits cannot hold, and on the CPU's kernels.
"""

import numpy as np

from gateway.models.interfaces import Matrix
from gateway.models.nli import OnnxNli
from gateway.models.runner import Runner

MAX_PROBABILITY_DRIFT = 0.05
MAX_SIMILARITY_DRIFT = 0.02

# Some are close calls on purpose: a confident answer hides drift.
# Exports store their outputs for these, so a change here needs a new `manifest.FORMAT`.
_PAIRS = (
    ("The drug is safe in pregnancy.", "The drug is not safe in pregnancy."),
    ("The drug is safe in pregnancy.", "The drug should be avoided in pregnancy."),
    ("The capital of France is Paris.", "Paris is the French capital."),
    ("Paris.", "It is Lyon, I think."),
    ("The treaty was signed in 1648.", "The treaty was signed in 1658."),
    ("The treaty was signed in 1648 after long talks.", "The treaty dates from the seventeenth century."),
    ("Revenue rose by 12% to $4.1 million.", "The company hired more staff."),
    ("Yes, you can return it within 30 days.", "Returns are accepted for a month."),
    ("I don't know.", "The answer is 42."),
    ("Call sorted(items), which returns a new list.", "The function leaves the original list as it was."),
    ("The bridge opened in spring and carries two railway lines.", "Trains cross the river in the summer."),
    ("No.", "Yes."),
)


def reference_outputs(runner: Runner) -> Matrix:
    """Return the model's outputs for a fixed set of inputs."""
    if isinstance(runner, OnnxNli):
        return runner.infer(_PAIRS)
    return runner.embed([text for pair in _PAIRS for text in pair])


def measure_drift(runner: Runner, reference: Matrix) -> tuple[float, float]:
    """Return the largest change in a probability or a cosine similarity, and the largest that is acceptable."""
    change = reference_outputs(runner) - reference
    if isinstance(runner, OnnxNli):
        return float(np.abs(change).max()), MAX_PROBABILITY_DRIFT
    return float(np.abs(change @ reference.T).max()), MAX_SIMILARITY_DRIFT
