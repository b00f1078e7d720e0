"""Record the samples that `quorum demo` replays: python tools/record_demo.py URL MODEL"""

import json
import os
import sys
from pathlib import Path

import openai

SYSTEM = "Answer in one sentence."
QUESTIONS = [
    "What is the capital of France?",
    "Who wrote the novel Pride and Prejudice?",
    "Which planet is the largest in our solar system?",
    "In what year was the Treaty of Windsor between England and Portugal signed?",
    "How tall is the lighthouse of Cordouan, in metres?",
    "Suggest a name for a pet goldfish.",
]
TARGET = Path(__file__).parent.parent / "gateway" / "demo" / "recording.json"


def main(url: str, model: str) -> None:
    client = openai.OpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY", "none"))

    def sample(question: str) -> dict[str, object]:
        reply = client.chat.completions.create(
            model=model, messages=[{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
        )
        return reply.model_dump(include={"id", "object", "created", "model", "choices", "usage"}, exclude_unset=True)

    completions = {question: [sample(question) for _ in range(5)] for question in QUESTIONS}
    TARGET.write_text(json.dumps({"model": model, "system": SYSTEM, "completions": completions}, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
