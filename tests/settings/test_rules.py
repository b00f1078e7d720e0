"""A rule either fires as its author meant, or is refused with its line and the cure."""

import textwrap

import pytest

from gateway.checks.contracts.execution import Record
from gateway.checks.contracts.verifiers import commitment_of
from gateway.errors import ConfigError
from gateway.settings.loading import load_settings

HEAD = """policies:
  default:
    checks:
      contract:
        commitments:
          - name: rule
            terms: Keep it.
"""
VARIABLES = {"WORD": "secret\n"}


@pytest.fixture
def load(tmp_path):
    def load_commitment(lines):
        (tmp_path / "c.yaml").write_text(HEAD + textwrap.indent(lines, " " * 12) + "\n")
        settings = load_settings(tmp_path / "c.yaml", VARIABLES, {})
        return commitment_of(settings.policies["default"].checks.contract.commitments[0])

    return load_commitment


def verifier(lines):
    return "verifier:\n" + textwrap.indent(lines, "  ")


@pytest.mark.parametrize("escape", "0abvfeN_LP")
@pytest.mark.parametrize(
    "place",
    [
        'regex: "%s"',
        'not_regex: "%s"',
        'json_schema: {properties: {a: {items: {pattern: "%s"}}}}',
        'json_schema: {patternProperties: {"%s": false}}',
        "cel: \"output.matches(r'%s')\"",
    ],
)
def test_a_character_that_an_escape_made_is_refused(load, place, escape):
    with pytest.raises(ConfigError, match=rf"line 9: .*`\\{escape}` turns into; write the pattern"):
        load(verifier(place % f"\\{escape}word"))


@pytest.mark.parametrize(
    ("rule", "cure"),
    [
        (r'regex: "\d+"', "single quotes"),
        (r'regex: "\x{41}"', "single quotes"),
        (r"""json_schema: '{"pattern": "\bword"}'""", "double the backslash"),
        (r"""json_schema: '{"pattern": "\d"}'""", "double each backslash"),
        (r"cel: output.matches('\bword\b')", "raw string"),
        (r"cel: matches(output, '\fword')", "raw string"),
        (r"cel: output.matches('(?i)' + request.user + '\b')", "raw string"),
        (r"cel: output.matches('\d')", "raw string"),
        ("cel: output.matches('(a')", "RE2"),
        ("not_regex: |\n  one|\n  two", "one line"),
        ("not_regex: >\n  one|\n  two", "one line"),
        ("not_regex: one|\n  two", "one line"),
        ("regex: ${UNSET:-}", "empty"),
        ("not_regex: /secret/i", "slashes"),
        (r"not_regex: '\\bsecret\\b'", "doubled"),
        (r"not_regex: '\\d{16}'", "doubled"),
        (r"not_regex: '\\bconfidential'", "doubled"),
        (r"not_regex: 'ssn \\d\\d-\\d'", "doubled"),
        ("json_schema: {properties: {a: {maximun: 1}}}", "`maximum`"),
        ("json_schema: {amount: {maximum: 1}}", "under `properties`"),
        ("json_schema: {required: [a], required: [b]}", "twice"),
        ("json_schema: {format: phone}", "not be checked"),
    ],
)
def test_a_verifier_that_would_not_fire_is_refused(load, rule, cure):
    with pytest.raises(ConfigError, match=f"line 9: .*{cure}"):
        load(verifier(rule))


@pytest.mark.parametrize("tools", ["refund, transfer", "refund|transfer", "delete_.*", "^refund$", "''"])
def test_a_tool_pattern_that_matches_no_name_is_refused(load, tools):
    with pytest.raises(ConfigError, match=r"line 8: .*would match no tool"):
        load(f"tools: {tools}")


def test_a_commitment_that_nothing_checks_is_refused(load):
    with pytest.raises(ConfigError, match=r"line 6: .*nothing would check it"):
        load("semantic_sampling_rate: 0")


@pytest.mark.parametrize(
    ("rule", "kept", "broken"),
    [
        (r"not_regex: '\bsecret\b'", "secretary", "a secret."),
        (r'not_regex: "\\bsecret\\b"', "secretary", "a secret."),
        (r'not_regex: "a\tb\r?\nc"', "a b c", "a\tb\nc"),
        (r"not_regex: '\x{0008}'", "ab", "a\bb"),
        ("not_regex: |\n  secret", "open", "a secret."),
        ("not_regex: >\n  top\n  secret\n", "secret", "top secret."),
        ("not_regex: ${WORD}", "open", "a secret."),
        (r"not_regex: ${WORD:-\d{4}}", "1234", "a secret."),
        (r"not_regex: ${UNSET:-\d{4}}", "123", "1234"),
        ("cel: >-\n  !output.matches(r'\\bsecret\\b')", "secretary", "a secret."),
        ("cel: >-\n  !output.matches('\\\\bsecret') && !output.contains('\\x1b')", "open", "a secret."),
        ("json_schema:\n  items:\n    not:\n      type: string\n      pattern: |\n        secret", "[1]", '["secret"]'),
        ("json_schema: {items: {not: {const: '${WORD}'}}}", '["open"]', '["secret"]'),
        ("json_schema: {items: {not: {enum: [NO, SE]}}, uniqueItems: yes}", '["DK"]', '["NO"]'),
        ("json_schema: {properties: {on: {const: true}}}", '{"on": true}', '{"on": false}'),
        ("json_schema: {items: {format: date-time}, x-note: a}", '["2024-03-05T10:00:00Z"]', '["soon"]'),
        ("json_schema: {items: {format: uri}}", '["https://example.com/a"]', '["nowhere"]'),
        (r"json_schema: {patternProperties: {'^\pL+$': {maximum: 1}}}", '{"é": 1, "1": 2}', '{"é": 2}'),
        (
            "json_schema: {patternProperties: {'^(a+)+$': true}, properties: {b: true}, additionalProperties: false}",
            '{"aa": 1, "b": 1}',
            '{"' + "a" * 60 + '!": 1}',
        ),
    ],
)
def test_a_rule_fires_as_it_reads(load, rule, kept, broken):
    verify = load(verifier(rule)).verifier
    assert [verify(Record(outputs=[text]))[0] for text in (kept, broken)] == [True, False]
