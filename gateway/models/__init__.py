"""The scoring models: export to ONNX, and inference on onnxruntime."""
