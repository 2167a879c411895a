"""Both operators in PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from farm import ops

from .attending import Attending, Cache


def in_torch(torch: Any, attending: Attending, names: list[str]) -> Callable[..., Any]:
    attending.require_usual()
    ops.require(not attending.softcap, "PyTorch's attention has no softcap")
    ops.require(not attending.mask or attending.mask_shape[3] >= attending.total, "PyTorch takes no short mask")
    total, queries = attending.total, attending.queries
    first, end = (torch.from_numpy(each).cuda()[:, None] for each in attending.spans(total))
    seen = (first <= torch.arange(total, device="cuda")) & (torch.arange(total, device="cuda") < end)
    causal, everything = bool(seen.equal(torch.ones_like(seen).tril())) and not attending.mask, bool(seen.all())

    def present(cache: Cache, inputs: dict[str, Any]) -> Any:
        new = cache.new.of(inputs[cache.new.name])
        if not cache.past:
            return new.contiguous() if cache.kept else new
        past = inputs[cache.past.name]
        return torch.cat([past[:, :, : total - cache.new.tokens], new, past[:, :, total:]], 2)

    def only_seen(mask: Any) -> Any:
        if mask is None:
            return seen
        return mask & seen if mask.dtype == torch.bool else mask.masked_fill(~seen, -np.inf)

    def attend(*given: Any) -> list[Any]:
        inputs = dict(zip(names, given, strict=True))
        keys, values = present(attending.keys, inputs), present(attending.values, inputs)
        mask = inputs[attending.mask[0]][..., :total] if attending.mask else None
        if not (causal or everything):
            mask = only_seen(mask)
        y = torch.nn.functional.scaled_dot_product_attention(
            queries.of(inputs[queries.name]),
            keys[:, :, :total],
            values[:, :, :total],
            mask,
            is_causal=causal,
            scale=attending.scale,
            enable_gqa=queries.heads > attending.keys.new.heads,
        )
        return [attending.y.stored(y), *[keys] * attending.keys.kept, *[values] * attending.values.kept]

    return attend
