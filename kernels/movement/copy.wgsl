// Copies a strided view of the source.
{% include "write_vectors.wgsl" %}

fn fetch(first: u32) -> vec4u {
    let values = view_source(first);
    if BACKWARDS { return values.wzyx; }
    return values;
}
