"""The int8 copy of a graph."""

from pathlib import Path

from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic


def quantize(fp32: Path, int8: Path) -> None:
    quantize_dynamic(
        fp32,
        int8,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        weight_type=QuantType.QInt8,
        # ONNX's type inference does not know the fused operators.
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )
