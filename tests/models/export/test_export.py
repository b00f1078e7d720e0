import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from gateway.errors import ModelError
from gateway.logs import json_logs
from gateway.models.export import export_models
from gateway.models.export.source import needed_files
from gateway.models.loading import load_models
from gateway.models.manifest import read_manifest
from tests.models.sources import write_json, write_pooling, write_source

# Waits for a line on standard input: before it starts or, with "stall", halfway through an export.
START = """
import logging, sys
from pathlib import Path
from gateway.models import export
from gateway.models.loading import load_models

def wait(*_):
    print("waiting", flush=True)
    sys.stdin.readline()

if sys.argv[4] == "stall":
    export.quantize = wait
else:
    wait()
models = load_models(embedding=sys.argv[1], nli=sys.argv[2], folder=Path(sys.argv[3]))
assert not logging.root.handlers and "torch" not in sys.modules
print(models.info["nli"].digest)
"""


def start(tiny, how="run", **env):
    command = [sys.executable, "-c", START, tiny["embedding"], tiny["nli"], tiny["folder"], how]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=os.environ | env)


def folders(tiny):
    return {path for path in tiny["folder"].iterdir() if path.is_dir()}


def test_two_processes_starting_at_once_export_each_model_once(tiny):
    with start(tiny) as first, start(tiny) as second:
        assert first.stdout.readline() == second.stdout.readline() == "waiting\n"
        for process in (first, second):
            print(file=process.stdin, flush=True)
        outputs, errors = zip(first.communicate(), second.communicate(), strict=True)

    assert outputs == (load_models(**tiny).info["nli"].digest + "\n",) * 2
    assert sorted("".join(errors).splitlines()) == [
        f"Exporting the {role} model {tiny[role]} for its first use; this can take a few minutes"
        for role in ("embedding", "nli")
    ]
    assert folders(tiny) == set(export_models(**tiny))


def test_a_process_killed_midway_leaves_nothing_in_the_way(tiny):
    with start(tiny, "stall") as process:
        assert process.stdout.readline() == "waiting\n"
        process.kill()
    (partial,) = folders(tiny)
    assert (partial / "fp32.onnx").exists()

    assert load_models(**tiny).embedder.embed(["a"]).shape == (1, 32)
    assert not partial.exists()


def test_a_sound_export_is_left_alone(tiny):
    def times():
        return [(path / "manifest.json").stat().st_mtime_ns for path in export_models(**tiny)]

    assert times() == times()


def test_a_failed_download_says_how_to_work_offline(tiny, tmp_path):
    class Refuse(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Refuse) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "hub")}
        with start(tiny | {"embedding": "acme/absent"}, **env) as process:
            _, error = process.communicate("\n")
        hub.shutdown()

    assert "ModelError: cannot download the model 'acme/absent'" in error
    assert "quorum export --out DIR" in error
    assert not folders(tiny)


@pytest.fixture
def hub(tiny, tmp_path):
    """Serves the tiny embedding model as Hugging Face does, and returns the variables that point a client at it."""
    source = Path(tiny["embedding"])
    files = {str(file.relative_to(source)): file.read_bytes() for file in source.rglob("*") if file.is_file()}
    listing = [{"type": "file", "path": name, "size": len(body), "oid": "0"} for name, body in files.items()]

    class Serve(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.partition("/resolve/")[2].partition("/")[2]
            body = files[name] if name else json.dumps(listing if "/tree/" in self.path else {}).encode()
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("X-HF-Warning", "unauthenticated; Set a token for faster downloads.")
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with HTTPServer(("127.0.0.1", 0), Serve) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}
        server.shutdown()


def test_a_download_prints_one_line(tiny, hub):
    export_models(**tiny)
    # TQDM_POSITION makes the hub's client draw its bars in a pipe, as it does in a terminal.
    with start(tiny | {"embedding": "acme/tiny"}, **hub, TQDM_POSITION="-1") as process:
        _, error = process.communicate("\n")

    assert (process.returncode, error) == (
        0,
        "Downloading and exporting the embedding model acme/tiny for its first use; this can take a few minutes\n",
    )


def test_under_json_logs_each_export_is_one_json_line_that_names_any_damage(tiny, capsys, caplog):
    caplog.set_level("WARNING", "gateway")  # So that the level is restored afterwards.
    with json_logs("warning"):
        (export_models(**tiny)[1] / "int8.onnx").unlink()
        export_models(**tiny)

    _, _, repair = (json.loads(line)["message"] for line in capsys.readouterr().err.splitlines())
    assert "again" in repair
    assert "int8.onnx" in repair


def test_only_one_copy_of_the_weights_is_downloaded():
    wanted = ["config.json", "spm.model", "1_Pooling/config.json", "2_Dense/pytorch_model.bin"]
    others = ["README.md", "onnx/model.onnx", "openvino/config.json", "tf_model.h5", "pytorch_model.bin"]

    assert needed_files([*wanted, *others, "model.safetensors"]) == [*wanted, "model.safetensors"]
    assert needed_files([*wanted, *others]) == [*wanted, "pytorch_model.bin"]


@pytest.mark.parametrize("config", [{"model_type": "deberta-v2"}, {"hidden_act": "relu"}])
def test_other_architectures_name_the_extra_when_it_is_missing(tiny, config, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    write_source(Path(tiny["nli"]), **config)

    with pytest.raises(ModelError, match=r"classifier.*(deberta-v2|relu).*quorum-gateway\[export\]"):
        export_models(**tiny)


def test_a_model_without_nli_labels_is_refused(tiny):
    write_source(Path(tiny["nli"]), labels=("NEGATIVE", "POSITIVE"))

    with pytest.raises(ModelError, match=r"needs the labels entailment and contradiction.*negative, positive"):
        export_models(**tiny)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_source_is_a_model_error(tiny, file):
    Path(tiny["embedding"], file).write_text("nonsense")

    with pytest.raises(ModelError, match="cannot export the embedding model") as caught:
        export_models(**tiny)
    assert caught.value.__cause__ is not None
    assert not folders(tiny)


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_cls_pooling_reads_only_the_first_token(tiny, pooling):
    def no_attention(weights):
        weights["encoder.layer.0.attention.output.dense.weight"][:] = 0

    def similarity():
        first, second = load_models(**tiny, precision="fp32").embedder.embed(["abc", "xyz"])
        return first @ second

    write_source(Path(tiny["embedding"]), edit=no_attention)
    assert similarity() < 0.99
    write_pooling(Path(tiny["embedding"]), pooling)
    assert similarity() == pytest.approx(1)


def test_the_window_is_the_stated_length_within_the_position_table(tiny):
    write_json(Path(tiny["embedding"], "sentence_bert_config.json"), {"max_seq_length": 16})
    write_json(Path(tiny["nli"], "tokenizer_config.json"), {"model_max_length": 10**30})

    assert [read_manifest(path).layout.max_tokens for path in export_models(**tiny)] == [16, 64]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_weights_are_exported(tiny, dtype):
    def halve(weights):
        weights.update({key: value.astype(dtype) for key, value in weights.items()})

    expected = load_models(**tiny).embedder.embed(["abc"])
    write_source(Path(tiny["embedding"]), edit=halve)

    np.testing.assert_allclose(load_models(**tiny).embedder.embed(["abc"]), expected, atol=0.02)
