import json

import pytest

from gateway.pipeline.standalone.score import read_score_request, score_runs
from gateway.scoring.scorer import assess
from gateway.scoring.verdict import reach_verdict
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question


@pytest.fixture(scope="session")
def score(models):
    """Scores texts, or objects as runs, the way `POST /score` does."""

    def score_texts(prompt, *runs, mode=None, system="", earlier=(), **policy):
        messages = [{"role": "system", "content": system}, *earlier]
        request = read_score_request({"messages": messages, "prompt": prompt, "runs": list(runs), "mode": mode}, 10**6)
        return score_runs(request, Policy(**policy), models)

    return score_texts


@pytest.fixture(scope="session")
def judge(models):
    """Returns the assessment, verdict and reason for answers, or for documents as JSON.

    A keyword is a part of the question if it has one of that name, and a setting of the policy otherwise.
    """

    def judge_answers(*given, prompt="", **settings):
        answers = [item if isinstance(item, Answer) else Answer(json.dumps(item)) for item in given]
        asked = {name: settings.pop(name) for name in Question.__slots__ if name in settings}
        policy = Policy(**settings)
        serve = "first" if policy.serve == "original" else "first_unless_beaten"
        found = assess(answers, Question(prompt, **asked), policy, models, serve)
        return found, *reach_verdict(found, policy)

    return judge_answers
