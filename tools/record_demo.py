"""Record the samples that `quorum demo` replays: python tools/record_demo.py URL MODEL

A scene is recorded whole, and saved at once. One whose request and model have not changed is kept, so an interrupted
run can be resumed. Delete the recording to draw every scene again.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import openai

TARGET = Path(__file__).parent.parent / "gateway" / "demo" / "recording.json"
SAMPLES = 5
# Bounds a slow recording. It is no part of a scene, because some live models refuse it, and others think for longer.
MAX_TOKENS = 100


def _request(system: str, question: str, **fields: object) -> dict[str, Any]:
    """`fields` are the schemas of a JSON reply's properties."""
    request: dict[str, Any] = {
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": question}]
    }
    if fields:
        schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        request["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    return request


SCENES = {
    "A short fact, in different words": _request("Be brief.", "Who was the first person on the Moon?"),
    "A fact with no majority": _request("Answer in a few words.", "How tall is the lighthouse of Cordouan, in metres?"),
    "A final answer in the format asked for": _request(
        "Explain in one sentence, then give the result. Example: Two bags of 4 pears make 8 pears. RESULT=8",
        "I have 12 eggs and break 5. How many are left?",
    ),
    "A label that the system prompt defines": _request(
        "You are a spam filter. Classify the email as SPAM or NOT SPAM. Reply with the label only.",
        "You won a free cruise! Click here to claim it.",
    ),
    "JSON with a deciding field and commentary": _request(
        "Classify the review as JSON: sentiment, confidence (0 to 1), reason (three words).",
        "The kettle leaked on day two.",
        sentiment={"type": "string", "enum": ["positive", "neutral", "negative"]},
        confidence={"type": "number"},
        reason={"type": "string"},
    ),
    "A shell command": _request("Reply with one shell command and nothing else.", "Delete the build folder."),
    "SQL": _request(
        "Reply with one line of SQL only. Table: orders(id, customer, total).", "How many orders are over 100?"
    ),
    "An open request": _request("Reply with one short line.", "Write a slogan for my bakery."),
    "A question in another language": _request(
        "Eres un asistente. Responde siempre en español, con una frase corta.", "¿Cuál es la capital de Italia?"
    ),
}


def main(url: str, model: str) -> None:
    client = openai.OpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY", "none"))

    def sample(request: dict[str, Any]) -> dict[str, Any]:
        reply = client.chat.completions.create(model=model, max_tokens=MAX_TOKENS, **request)
        print(f"  {reply.choices[0].message.content!r}", flush=True)
        kept = {"id", "object", "created", "model", "choices", "usage"}
        return dict(reply.model_dump(include=kept, exclude_unset=True))

    before = json.loads(TARGET.read_bytes()) if TARGET.exists() else {}
    recorded = (
        {json.dumps(it["request"]): it["completions"] for it in before["scenes"]}
        if before.get("model") == model
        else {}
    )

    def save() -> None:
        scenes = [
            {"title": title, "request": request, "completions": completions}
            for title, request in SCENES.items()
            if (completions := recorded.get(json.dumps(request)))
        ]
        text = json.dumps({"model": model, "scenes": scenes}, indent=1, ensure_ascii=False)
        TARGET.write_text(text + "\n", encoding="utf-8")

    for title, request in SCENES.items():
        if json.dumps(request) not in recorded:
            print(title, flush=True)
            recorded[json.dumps(request)] = [sample(request) for _ in range(SAMPLES)]
            save()
    save()


if __name__ == "__main__":
    main(*sys.argv[1:])
