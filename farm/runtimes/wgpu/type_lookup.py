"""Saves over a second of start-up in each process that uses wgpu.

The first time that wgpu names a C type, cffi parses every typedef of the WebGPU header again: about 35 ms,
some forty times. It only needs those that the type mentions.
"""

import re
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi


def shorten_type_lookups() -> None:
    parser = getattr(ffi, "_parser", None)
    # These are cffi's own internals. If they change, lookups are merely slow again.
    if parser is None or not hasattr(parser, "_declarations") or "parse_type" in vars(parser):
        return
    parse = parser.parse_type

    def parse_alone(c_type: str) -> Any:
        words = set(re.findall(r"\w+", c_type))
        everything = parser._declarations
        # Keys read "typedef Name" or "struct Name". cffi holds its lock while it parses.
        parser._declarations = {key: known for key, known in everything.items() if key.split()[-1] in words}
        try:
            return parse(c_type)
        finally:
            parser._declarations = everything

    parser.parse_type = parse_alone
