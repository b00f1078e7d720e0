"""The int8 copy of a graph."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic


def quantize(fp32: Path, int8: Path) -> None:
    with _quiet_quantizer():
        quantize_dynamic(
            fp32,
            int8,
            op_types_to_quantize=["MatMul", "Attention"],
            per_channel=True,
            weight_type=QuantType.QInt8,
            # Without VNNI, x86 kernels add products in 16 bits, which weights of the full range overflow.
            reduce_range=True,
            # ONNX's type inference does not know the fused operators.
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )


@contextmanager
def _quiet_quantizer() -> Iterator[None]:
    """The quantizer logs each tensor to the root logger, which also configures logging if that has no handler."""

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return "onnxruntime" not in record.pathname

    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    logging.root.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        logging.root.removeFilter(is_from_elsewhere)
        logging.root.removeHandler(handler)
