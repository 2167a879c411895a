// The second pass of a product whose depth was cut into parts.
{% include "results.wgsl" %}

fn main(group: u32, thread: u32) {
    const FOURS = BATCHES * ROWS * COLUMN_FOURS;
    let index = group * THREADS + thread;
    var sums = Four();
    @unroll for (var part = 0u; part < PARTS; part++) { sums += get_partial((part * FOURS + index) * 4u + LANES); }
    let line = index / COLUMN_FOURS;
    deliver(0u, line / ROWS, line % ROWS, index % COLUMN_FOURS * 4u, sums);
}
