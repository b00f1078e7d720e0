import gc
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gateway.errors import ModelError
from gateway.models.export import export_models
from gateway.models.interfaces import CONTRADICTION
from gateway.models.loading import load_models
from gateway.models.session import Session
from tests.models.sources import DEFAULTS, add_outlier, write_source

PAIRS = [("it is safe", "it is not safe"), ("yes", "no")]

WARM_START = """
import os, sys
from pathlib import Path

def forbid(event, args):
    writes = event == "open" and str(args[0]).startswith(sys.argv[3]) and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("socket.connect", "socket.getaddrinfo"):
        sys.exit(f"{event}: {args}")

sys.addaudithook(forbid)
import gateway.models.interfaces
assert "onnxruntime" not in sys.modules
from gateway.models.loading import load_models
models = load_models(embedding=sys.argv[1], nli=sys.argv[2], folder=Path(sys.argv[3]))
assert not {"onnx", "huggingface_hub", "torch"} & sys.modules.keys()
print(models.nli.infer([("a", "b")]).shape, models.embedder.embed(["a"]).shape)
"""


def precisions(models):
    return {role: info.precision for role, info in models.info.items()}


def test_int8_is_kept_when_it_does_not_drift(tiny):
    auto, fp32 = load_models(**tiny), load_models(**tiny, precision="fp32")

    assert precisions(auto) == {"embedding": "int8", "nli": "int8"}
    assert precisions(fp32) == {"embedding": "fp32", "nli": "fp32"}
    assert 0 < np.abs(auto.nli.infer(PAIRS) - fp32.nli.infer(PAIRS)).max() < 0.05
    assert auto.info["nli"].digest != fp32.info["nli"].digest


@pytest.mark.parametrize(("role", "other"), [("embedding", "nli"), ("nli", "embedding")])
def test_a_model_that_drifts_runs_in_fp32(tiny, role, other, caplog):
    write_source(Path(tiny[role]), edit=add_outlier)
    caplog.set_level(logging.INFO)

    models = load_models(**tiny)

    assert precisions(models) == {role: "fp32", other: "int8"}
    assert models.info[role] == load_models(**tiny, precision="fp32").info[role]
    assert "int8 drifts by" in caplog.text


def test_the_rejected_session_is_freed_at_once(tiny):
    write_source(Path(tiny["nli"]), edit=add_outlier)
    export_models(**tiny)
    gc.collect()

    def sessions():
        return sum(type(item) is Session for item in gc.get_objects())

    before = sessions()
    models = load_models(**tiny)

    assert sessions() - before == len(models.info)


def test_default_models_are_right_at_the_precision_chosen_for_this_cpu(default_folder):
    models = load_models(**DEFAULTS, folder=default_folder)

    cat, kitten, tax = models.embedder.embed(["A cat sleeps.", "A kitten naps.", "Taxes are due in April."])
    assert cat @ kitten > cat @ tax + 0.3
    assert models.nli.infer([("The dose is safe.", "The dose is not safe.")])[0, CONTRADICTION] > 0.9


def test_warm_start_needs_only_a_moved_read_only_folder(tiny, tmp_path):
    export_models(**tiny)
    moved = tiny["folder"].rename(tmp_path / "moved")
    shutil.rmtree(tiny["embedding"])
    shutil.rmtree(tiny["nli"])
    paths = [moved, *moved.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        command = [sys.executable, "-c", WARM_START, tiny["embedding"], tiny["nli"], moved]
        done = subprocess.run(command, capture_output=True, text=True)
    finally:
        for path in paths:
            path.chmod(0o755)

    assert (done.returncode, done.stdout, done.stderr) == (0, "(1, 3) (1, 32)\n", "")


@pytest.mark.parametrize("file", ["manifest.json", "tokenizer.json", "reference.npy", "int8.onnx", "int8.tables"])
@pytest.mark.parametrize("damage", ["delete", "flip"])
def test_a_damaged_export_is_rebuilt(tiny, file, damage):
    expected = load_models(**tiny).nli.infer(PAIRS)
    path = export_models(**tiny)[1] / file
    sound = path.read_bytes()
    if damage == "delete":
        path.unlink()
    else:
        path.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))

    np.testing.assert_array_equal(load_models(**tiny).nli.infer(PAIRS), expected)
    assert path.read_bytes() == sound


def test_another_model_in_a_folder_of_the_default_name_is_not_skimmed(tiny, tmp_path):
    namesake = write_source(tmp_path / "all-MiniLM-L6-v2", model_type="bert")

    assert load_models(**tiny | {"embedding": namesake}).skimmer is None


def test_changed_local_weights_are_exported_again(tiny):
    before = load_models(**tiny).info
    write_source(Path(tiny["embedding"]), seed=1)

    after = load_models(**tiny).info

    assert after["embedding"].digest != before["embedding"].digest
    assert after["nli"] == before["nli"]


def test_a_folder_that_cannot_be_written_gives_a_clear_error(tiny):
    tiny["folder"].write_text("a file")

    with pytest.raises(ModelError, match=r"cannot be exported to .*models\.dir"):
        load_models(**tiny)
