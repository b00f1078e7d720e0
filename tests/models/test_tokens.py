import pytest
import tokenizers

from gateway.models.export import export_models
from gateway.models.tokens import Tokenizer
from tests.models.sources import DEFAULTS


@pytest.fixture(scope="module", params=[0, 1], ids=["bert", "roberta"])
def file(request, default_folder):
    return export_models(**DEFAULTS, folder=default_folder)[request.param] / "tokenizer.json"


def test_rows_equal_the_tokenizers_own(file):
    texts = ("Où est la gare ?", "It's 12.5 km away.")
    reference = tokenizers.Tokenizer.from_file(str(file))
    reference.no_padding()
    expected = reference.encode(*texts)
    tokenizer = Tokenizer(file, 512)

    row = tokenizer.pair.fill(*tokenizer.encode(texts).values())

    assert (list(row.ids), list(row.types)) == (expected.ids, expected.type_ids)


def test_text_cannot_insert_a_separator(file):
    tokenizer = Tokenizer(file, 512)
    separator = tokenizer.single.fill(()).ids[-1]

    (ids,) = tokenizer.encode(["a [SEP] b </s> c"]).values()

    assert separator not in ids
