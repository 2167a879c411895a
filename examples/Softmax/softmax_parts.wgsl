// First pass: each workgroup reduces its share of a row to one part.
{% include "softmax_common.wgsl" %}

fn main(group: u32, thread: u32) {
    var own = NOTHING;
    for (var position = group % CHUNKS * THREADS + thread; position < LENGTH; position += CHUNKS * THREADS) {
        own = merge(own, vec2(f32(load_x(element(group / CHUNKS, position))), 1.0));
    }
    let part = merge_workgroup(thread, own);
    if thread == 0u {
        parts[group] = part;
    }
}
