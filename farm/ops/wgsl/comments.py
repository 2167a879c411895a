"""Tells a shader's code from its comments."""

import re

_COMMENT = re.compile(r"//[^\n]*|/\*")
_COMMENT_BRACKET = re.compile(r"/\*|\*/")


def without_comments(wgsl: str) -> str:
    """With blanks in their place, so that all else stays where it was. Block comments nest."""
    kept, position = [], 0
    while opening := _COMMENT.search(wgsl, position):
        end, depth = opening.end(), int(opening[0] == "/*")
        while depth and (bracket := _COMMENT_BRACKET.search(wgsl, end)):
            end, depth = bracket.end(), depth + (1 if bracket[0] == "/*" else -1)
        kept += [wgsl[position : opening.start()], re.sub(r"[^\n]", " ", wgsl[opening.start() : end])]
        position = end
    return "".join(kept) + wgsl[position:]
