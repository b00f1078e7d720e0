"""Turns text into rows of token ids, and cuts long sequences into windows."""

import math
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import tokenizers

from gateway.errors import ModelError

Ids = tuple[int, ...]


class TokenRow(NamedTuple):
    """One model input, special tokens included."""

    ids: Ids
    types: Ids


def windows(ids: Ids, size: int, overlap: int = 0) -> list[Ids]:
    """Cover `ids` with the fewest windows of at most `size`, evenly, so that the last is no scrap."""
    if len(ids) <= size:
        return [ids]
    span = len(ids) - overlap
    count = math.ceil(span / (size - overlap))
    return [ids[span * index // count : span * (index + 1) // count + overlap] for index in range(count)]


class Template:
    """Where a model wants its special tokens, learnt from one example that its tokenizer encoded."""

    def __init__(self, example: tokenizers.Encoding, max_tokens: int) -> None:
        tokens = zip(example.sequence_ids, example.ids, example.type_ids, strict=True)
        self._parts: list[tuple[int | None, TokenRow]] = []
        for text_index, group in groupby(tokens, key=lambda token: token[0]):
            _, ids, types = zip(*group, strict=True)
            self._parts.append((text_index, TokenRow(ids, types)))
        self.room: int = max_tokens - sum(example.special_tokens_mask)
        """How many tokens of text fit in one row."""

    def fill(self, *texts: Ids) -> TokenRow:
        ids: Ids = ()
        types: Ids = ()
        for text_index, part in self._parts:
            filling = part.ids if text_index is None else texts[text_index]
            ids += filling
            types += part.types if text_index is None else part.types[:1] * len(filling)
        return TokenRow(ids, types)


class Tokenizer:
    def __init__(self, file: Path, max_tokens: int, *, lowercase: bool = False) -> None:
        self._lowercase = lowercase
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(file))
        except Exception as error:  # tokenizers raises plain Exception.
            raise ModelError(f"cannot load the tokenizer {file}: {error}") from error
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # A "[SEP]" or "</s>" in a sample is text; it must not move the boundary between premise and hypothesis.
        self._tokenizer.encode_special_tokens = True
        self.single = Template(self._tokenizer.encode("a"), max_tokens)
        self.pair = Template(self._tokenizer.encode("a", "b"), max_tokens)

    def encode(self, texts: Iterable[str]) -> dict[str, Ids]:
        """Return the ids of each distinct text, whole and without special tokens."""
        distinct = list(dict.fromkeys(texts))
        # JSON can carry lone surrogates, which the tokenizer rejects.
        valid = [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in distinct]
        if self._lowercase:
            valid = [text.lower() for text in valid]
        try:
            encodings = self._tokenizer.encode_batch_fast(valid, add_special_tokens=False)
        except Exception as error:
            raise ModelError(f"cannot tokenize a text: {error}") from error
        return {text: tuple(encoding.ids) for text, encoding in zip(distinct, encodings, strict=True)}
