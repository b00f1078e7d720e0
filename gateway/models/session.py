"""Wraps onnxruntime, which takes rows of tokens and gives one finite vector for each."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from gateway.errors import ModelError
from gateway.models.cpus import give_way, usable_cpus
from gateway.models.interfaces import Matrix
from gateway.models.tokens import TokenRow
from gateway.models.turns import checkpoint

# Unless this is set when it is imported, onnxruntime stores a device id and reports usage to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

INPUTS = ("input_ids", "token_type_ids", "attention_mask")
OUTPUT = "output"

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}

_SLOWER_FUSIONS = ["SkipLayerNormFusion", "BiasGeluFusion"]
"""On x86 each of these fused operators takes longer than its parts."""

MAX_BATCH_ROWS = 32
MAX_BATCH_TOKENS = 192
"""Larger batches outgrow a core's cache, and so take longer for each token."""
# A padded token costs as much as a real one, so beyond this a further run is cheaper.
_MAX_BATCH_PADDING = 32


class Hardware(NamedTuple):
    device: Literal["cpu", "cuda"] = "cpu"
    threads: int | None = None


def check_device(device: str) -> None:
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise ModelError(
            f"models.device is `{device}`, but this onnxruntime has no {_PROVIDERS[device]}: "
            "uninstall `onnxruntime` and install `onnxruntime-gpu`, or set models.device to `cpu`"
        )


def _open_graph(graph: Path, hardware: Hardware) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Threads that share a short batch take twice the CPU and save no time. Each gets a batch of its own instead.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It plans one large block for each shape, and shapes seldom repeat.
    # Errors arrive as exceptions; onnxruntime's own log lines would break up the JSON log.
    options.log_severity_level = 4
    providers = [_PROVIDERS[hardware.device]]
    return onnxruntime.InferenceSession(
        str(graph), options, providers, enable_fallback=False, disabled_optimizers=_SLOWER_FUSIONS
    )


def batches(rows: Sequence[TokenRow]) -> Iterator[list[TokenRow]]:
    """Group rows of similar length. The groups do not depend on the order of `rows`."""
    batch: list[TokenRow] = []
    tokens = 0
    for row in sorted(rows, key=lambda row: (len(row.ids), row)):
        padded = (len(batch) + 1) * len(row.ids)
        padding = padded - tokens - len(row.ids)
        if batch and (len(batch) == MAX_BATCH_ROWS or padded > MAX_BATCH_TOKENS or padding > _MAX_BATCH_PADDING):
            yield batch
            batch, tokens = [], 0
        batch.append(row)
        tokens += len(row.ids)
    if batch:
        yield batch


class Session:
    """One loaded graph. It keeps no state between calls, so threads may share it."""

    def __init__(self, graph: Path, *, name: str, pad_id: int, hardware: Hardware) -> None:
        self._name = name
        self._pad_id = pad_id
        try:
            self._session = _open_graph(graph, hardware)
        except Exception as error:  # onnxruntime's exceptions share no narrower base.
            raise ModelError(f"cannot load the model {name!r} from {graph}: {error}") from error
        provider = _PROVIDERS[hardware.device]
        # Without its libraries, onnxruntime drops a provider and runs on the CPU in silence.
        if provider not in self._session.get_providers():
            raise ModelError(
                f"models.device is `{hardware.device}`, but onnxruntime could not start its {provider}: "
                "check the GPU, its driver, and the CUDA and cuDNN libraries"
            )
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._width = hardware.threads or usable_cpus()
        # Each process gets helpers of its own. A forked one has no threads to empty its parent's queue.
        count = max(1, self._width - 1)
        self._helpers_of = cache(lambda _process: ThreadPoolExecutor(count, "model", initializer=give_way))

    def run(self, rows: Sequence[TokenRow]) -> Matrix:
        """Return one output per row, of which there is at least one. Equal rows are computed once."""
        outputs: dict[TokenRow, Matrix] = {}
        groups = list(batches(list(set(rows))))
        for start in range(0, len(groups), self._width):
            checkpoint()
            own, *others = groups[start : start + self._width]
            offered = [(batch, self._helpers_of(os.getpid()).submit(self._run_batch, batch)) for batch in others]
            outputs.update(zip(own, self._run_batch(own), strict=True))
            for batch, offer in offered:  # What no helper was free to take is done here.
                outputs.update(zip(batch, self._run_batch(batch) if offer.cancel() else offer.result(), strict=True))
        return np.stack([outputs[row] for row in rows])

    def _run_batch(self, batch: Sequence[TokenRow]) -> Matrix:
        shape = (len(batch), max(len(row.ids) for row in batch))
        ids, types, mask = np.full(shape, self._pad_id, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.int32)
        for index, row in enumerate(batch):
            ids[index, : len(row.ids)] = row.ids
            types[index, : len(row.ids)] = row.types
            mask[index, : len(row.ids)] = 1
        arrays = dict(zip(INPUTS, (ids, types, mask), strict=True))
        try:
            output: Matrix = self._session.run([OUTPUT], {name: arrays[name] for name in self._inputs})[0]
        except Exception as error:
            raise ModelError(f"the model {self._name!r} failed to run: {error}") from error
        if not np.isfinite(output).all():
            raise ModelError(f"the model {self._name!r} gave an output that is not finite")
        return output
