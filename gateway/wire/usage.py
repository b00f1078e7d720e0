"""Reads the token counts of a completion, in the spellings that providers use."""

from gateway.wire.codec import as_count, as_object, as_text
from gateway.wire.types import Json, Usage


def usage_of(completion: Json, prompt: str, answer: str) -> Usage:
    """`prompt` and `answer` are the API's names for the two counts."""
    usage = as_object(completion.get("usage"))
    read, written = as_count(usage.get(prompt)), as_count(usage.get(answer))
    of_prompt, of_answer = as_object(usage.get(f"{prompt}_details")), as_object(usage.get(f"{answer}_details"))
    # xAI and Gemini leave reasoning out of the answer's count, though they bill it as such. The total has it.
    uncounted = max(0, as_count(usage.get("total_tokens")) - read - written) if read else 0
    cache_read = min(read, as_count(of_prompt.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")))
    cache_write = as_count(of_prompt.get("cache_write_tokens") or usage.get("cache_creation_input_tokens"))
    for_an_hour = as_object(of_prompt.get("cache_creation_token_details")).get("ephemeral_1h_input_tokens")
    return Usage(
        prompt_tokens=read,
        completion_tokens=written + uncounted,
        cache_read_tokens=cache_read,
        cache_write_tokens=min(cache_write, read - cache_read),
        cache_write_1h_tokens=as_count(for_an_hour),
        reasoning_tokens=min(as_count(of_answer.get("reasoning_tokens")) or uncounted, written + uncounted),
        input_audio_tokens=as_count(of_prompt.get("audio_tokens")),
        output_audio_tokens=as_count(of_answer.get("audio_tokens")),
        service_tier=as_text(completion.get("service_tier"))[:20],
    )
