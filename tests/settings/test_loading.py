from pathlib import Path

import pytest

from gateway.errors import ConfigError
from gateway.settings.loading import load_settings

ROOT = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def load_text(text, environ=None, encoding="utf-8", **flags):
        file = tmp_path / "quorum.yaml"
        file.write_bytes(text.encode(encoding))
        return load_settings(file, environ or {}, flags)

    return load_text


def test_with_no_settings_the_upstream_is_openai_whatever_openai_base_url_says():
    settings = load_settings(None, {"OPENAI_BASE_URL": "http://127.0.0.1:8400/v1"}, {})
    assert (settings.upstreams[0].url, settings.upstreams[0].api_key) == ("https://api.openai.com/v1", None)
    assert (settings.host, settings.port, settings.policies["default"].sampling) == ("127.0.0.1", 8400, "adaptive")


def test_flags_beat_variables_and_variables_beat_the_file(load):
    environ = {"QUORUM_PORT": "2", "QUORUM_LOG_LEVEL": "ERROR", "QUORUM_POLICIES__MEDICAL__RUNS": "9"}
    settings = load(
        "port: 1\nlog_level: debug\nhost: h\npolicies: {Medical: {mode: full}}", environ, port="3", host=None
    )
    assert (settings.port, settings.log_level, settings.host) == (3, "error", "h")
    assert (settings.policies["Medical"].mode, settings.policies["Medical"].runs) == ("full", 9)


def test_a_key_does_not_follow_the_upstream_flag(load):
    (upstream,) = load("upstreams: [{api_key: sk-1}]", upstream="http://127.0.0.1:1/v1").upstreams
    assert (upstream.url, upstream.api_key) == ("http://127.0.0.1:1/v1", None)


def test_variables_fill_values_as_text(load):
    settings = load("upstreams:\n- api_key: ${KEY}\nport: ${PORT:-9}", {"KEY": "a: b #c"})
    assert (settings.upstreams[0].api_key.get_secret_value(), settings.port) == ("a: b #c", 9)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(load, encoding):
    text = "\r\n# é\r\ncache:\r\npolicies:\r\n  default: &base {mode: Off}\r\n\r\n"
    text += "  copy: {<<: *base, runs: 010}\r\n  bare:\r\n"
    policies = load(text, encoding=encoding).policies
    assert [(policy.mode, policy.runs) for policy in policies.values()] == [("off", None), ("off", 10), (None, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "port: 1\npolicies:\n  default:\n    mdoe: full",
            r"line 4: `policies.default.mdoe` .* nearest known one is `mode`",
        ),
        ("upstreams:\n- url: http://a\n- URL: http://b", r"line 3: .* nearest known one is `url`"),
        ("\nprot:", r"line 2: `prot` .* `port`"),
        ("policies:\n  a: {flag_below: 7}", r"line 2: .*less than or equal to 1; got '7'"),
        ("policies:\n  a: {mode: fast}", r"'adaptive', 'standard', 'full', 'shadow' or 'off'; got 'fast'"),
        ("policies:\n  Default: {}", "write `Default` as `default`"),
        ("port: 1\nport: 2", "line 2: `port` is given twice"),
        ("upstreams:\n- api_key: ${MISSING}", "line 2: the variable MISSING is not set"),
        ("upstreams: [{url: 'localhost:80'}]", "starts with http:// or https://"),
        ("upstreams: {url: http://a}", "it should be a list"),
        ("upstreams: [{models: 'claude-*', api_key: k}]", "line 1: .* needs a `url`"),
        ("upstreams: [{url: 'http://bob:pw@host/v1'}]", "go in `headers"),
        ("upstreams: [{headers: {'a b': c}}]", "letters, digits"),
        ("cache:\n\turl: x", "line 2: not valid YAML"),
        ("- port", "should hold `key: value` lines"),
        ("a: &a [*a]", "nested without end"),
    ],
)
def test_a_wrong_file_names_the_line_and_cause(load, text, message):
    with pytest.raises(ConfigError, match=message):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        "upstreams: [{api_key: 'sk-secret é'}]",
        "upstreams: [{api_key: 'sk-secret}]",
        "upstreams: [{url: 'http://a', api_key:sk-secret}]",
        "upstreams: [{apikey: sk-secret}]",
        "upstreams: [{headers: {x: 'sk-secret é'}}]",
        "cache: {url: 'ftp://:sk-secret@host'}",
        "cache: {url: 'redis://user:sk-secret'}",
    ],
)
def test_an_error_never_quotes_a_key(load, text):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize(("name", "nearest"), [("QUORUM_CACHE__ULR", "url"), ("QUORUM_UPSTREAM_URL", "upstream")])
def test_a_mistyped_variable_is_an_error(name, nearest):
    with pytest.raises(ConfigError, match=f"{name}.* `{nearest}"):
        load_settings(None, {name: "x"}, {})


def test_variables_of_kubernetes_and_others_do_not_stop_a_start(caplog):
    links = {"QUORUM_PORT": "tcp://127.0.0.1:1", "QUORUM_SERVICE_HOST": "h", "QUORUM_REDIS_PORT_6379_TCP_ADDR": "h"}
    assert load_settings(None, {**links, "QUORUM_TEAM": "x"}, {}).port == 8400
    assert caplog.messages == ["QUORUM_TEAM is not a setting, and is ignored"]


def test_the_example_is_valid_and_changes_no_default_policy():
    example = load_settings(ROOT / "config" / "quorum.yaml", {}, {})
    assert example.policies["default"].sampling == "adaptive"
    assert example.policies["medical"].locked


@pytest.mark.parametrize("line", ["require_agreement: refund, transfer", "models: med-*, law-*"])
def test_a_list_of_patterns_written_as_one_is_refused(tmp_path, line):
    (tmp_path / "quorum.yaml").write_text(f"policies:\n  strict:\n    {line}\n")
    with pytest.raises(ConfigError, match="list each by itself"):
        load_settings(tmp_path / "quorum.yaml", {}, {})
