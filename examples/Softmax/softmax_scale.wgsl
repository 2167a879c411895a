// Second pass: each workgroup merges its row's parts, then writes its share of the row.
{% include "softmax_common.wgsl" %}

fn main(group: u32, thread: u32) {
    let row = group / CHUNKS;
    var own = NOTHING;
    if thread < CHUNKS {
        own = parts[row * CHUNKS + thread];
    }
    let whole = merge_workgroup(thread, own);
    for (var position = group % CHUNKS * THREADS + thread; position < LENGTH; position += CHUNKS * THREADS) {
        let i = element(row, position);
        store_y(i, {{ T }}(exp(f32(load_x(i)) - whole.x) / whole.y));
    }
}
