import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.errors import ModelError
from gateway.models.export import export_models
from gateway.models.loading import load_models
from gateway.models.session import MAX_BATCH_ROWS, MAX_BATCH_TOKENS, Hardware, Session, batches, onnxruntime
from gateway.models.tokens import TokenRow
from tests.models.sources import VOCABULARY, write_source


@given(st.lists(st.integers(1, 512) | st.integers(1, 3), max_size=100))
def test_batches_are_bounded_and_ignore_input_order(lengths):
    rows = [TokenRow((index,) * length, (0,) * length) for index, length in enumerate(lengths)]

    found = list(batches(rows))

    assert sorted(row for batch in found for row in batch) == sorted(rows)
    assert found == list(batches(rows[::-1]))
    for batch in found:
        assert len(batch) <= MAX_BATCH_ROWS
        assert len(batch) == 1 or len(batch) * max(len(row.ids) for row in batch) <= MAX_BATCH_TOKENS


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="this has the provider")
def test_cuda_without_its_provider_is_refused_before_any_export(tiny):
    with pytest.raises(ModelError, match="install `onnxruntime-gpu`"):
        load_models(**tiny, device="cuda")
    assert not tiny["folder"].exists()


def test_a_non_finite_output_is_a_model_error(tiny):
    def poison(weights):
        weights["embeddings.word_embeddings.weight"][VOCABULARY.index("~")] = np.nan

    write_source(Path(tiny["embedding"]), edit=poison)

    with pytest.raises(ModelError, match="not finite"):
        load_models(**tiny, precision="fp32").embedder.embed(["~"])


def test_a_runtime_failure_is_a_model_error_with_its_cause(tiny):
    session = Session(export_models(**tiny)[0] / "fp32.onnx", name="tiny", pad_id=1, hardware=Hardware())

    with pytest.raises(ModelError, match="'tiny' failed to run") as caught:
        session.run([TokenRow((len(VOCABULARY),), (0,))])
    assert "onnxruntime" in type(caught.value.__cause__).__module__


@pytest.mark.skipif(sys.platform != "linux", reason="this forks")
def test_a_forked_process_gets_helper_threads_of_its_own(tiny):
    script = """
import os, sys, threading
from pathlib import Path
from gateway.models.session import Hardware, Session
from gateway.models.tokens import TokenRow

session = Session(Path(sys.argv[1]), name="tiny", pad_id=1, hardware=Hardware(threads=2))
rows = [TokenRow((a, b, c), (0, 0, 0)) for a in range(4) for b in range(4) for c in range(4)]
session.run(rows)
if not os.fork():
    session.run(rows)
    print(threading.active_count(), flush=True)
    os._exit(0)
os.wait()
"""
    graph = export_models(**tiny)[0] / "fp32.onnx"

    assert subprocess.check_output([sys.executable, "-c", script, graph], text=True) == "2\n"


@pytest.mark.parametrize("module", ["loading", "export"])
def test_telemetry_is_off_before_onnxruntime_is_imported(module):
    script = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)

def stop_at_onnxruntime(event, args):
    if event == "import" and args[0].startswith("onnxruntime"):
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
        sys.exit()

sys.addaudithook(stop_at_onnxruntime)
import gateway.models.{module}
"""

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
