"""Small ONNX models, from ONNX's own text form."""

import onnx


def write_model(path, text, opset=18, functions=""):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(f"{header} graph {text} {functions}"), path)
    return path


def perceptron(path, last="Relu", rows="rows"):
    """Two equal products with weights of their own, and a view between them."""
    weights = ", ".join(f"float[8,8] w{n} = {{{', '.join(['1'] * 64)}}}" for n in range(2))
    return write_model(
        path,
        f"""(float[{rows},8] x) => (float[?,?] y) <{weights}, int64[2] flat = {{-1, 8}}, float half = {{0.5}}> {{
            first = MatMul(x, w0)
            viewed = Reshape(first, flat)
            second = MatMul(viewed, w1)
            scaled = Mul(second, half)
            y = {last}(scaled)
        }}""",
    )
