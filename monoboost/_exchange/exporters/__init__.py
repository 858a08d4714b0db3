"""A Model as ONNX, SQL or treelite."""
