"""Cases with a real model's shapes and attributes. Its modules need the `onnx` extra."""

from importlib.util import find_spec

from farm.model.errors import FarmError

if find_spec("onnx") is None:
    raise FarmError("reading a model needs the onnx package: install farm's `onnx` extra, or run `pip install onnx`")
