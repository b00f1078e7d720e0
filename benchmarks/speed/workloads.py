"""What is asked. Each request carries a ticket, which makes it unique and tells the upstream how to answer."""

import json
import re
from dataclasses import dataclass

from benchmarks.speed import wordings

PATH = "/v1/chat/completions"
NUMBER, QUESTION = "@number@", "@question@"
"""Stand in a template for a request's number, of nine digits, and its question."""
TICKET = re.compile(rb"Ticket (equal|stalls|short|long|replayed)-(\d{9})")
REWORDED = {"short": wordings.short, "long": wordings.long}

_MAX_RATES = {"short": 5000}
_FILLER = 'The clerk noted that the "blue" crates had left the depot before noon, and signed the form.\n'


@dataclass(frozen=True)
class Workload:
    mode: str
    prompt_bytes: int = 0
    streamed: bool = False

    def template(self):
        question = QUESTION if self.mode in REWORDED else f"When does order {NUMBER} ship?"
        messages = [
            {"role": "system", "content": f"You are a helpful assistant. Ticket {self.mode}-{NUMBER}."},
            {"role": "user", "content": _FILLER * (self.prompt_bytes // len(_FILLER)) + question},
        ]
        return json.dumps({"model": "m", "messages": messages} | ({"stream": True} if self.streamed else {}))

    def questions(self, first, seconds):
        """More than any run of this length can use; none where the template holds the question."""
        numbers = range(first, first + seconds * _MAX_RATES.get(self.mode, 0))
        return [REWORDED[self.mode](number).question for number in numbers]

    def body(self, number):
        question = REWORDED[self.mode](number).question if self.mode in REWORDED else ""
        return self.template().replace(NUMBER, f"{number:09}").replace(QUESTION, question).encode()


EQUAL, STALLS, SHORT, LONG, REPLAYED = map(Workload, ("equal", "stalls", "short", "long", "replayed"))
