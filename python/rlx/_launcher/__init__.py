"""Puts rlx behind the ONNX Runtime sessions of a program that knows nothing of it."""
