// Each thread writes STEPS whole vectors of the output. The including shader says what they hold, with
// `fn fetch(first: u32) -> vec4u`: the bits of four elements, from a multiple of four.
{% include "_lib/builtin/tensors.wgsl" %}

fn main(group: u32, thread: u32) {
    let start = 4u * (group * THREADS * STEPS + thread);
    // All the loads come before the first store, so that they are in flight together.
    var vectors: array<vec4u, STEPS>;
    @unroll for (var step = 0u; step < STEPS; step++) { vectors[step] = fetch(min(start + 4u * THREADS * step, LAST)); }
    @unroll for (var step = 0u; step < STEPS; step++) {
        let first = start + 4u * THREADS * step;
        put_sink(first + LANES, vectors[step], vec4(first <= LAST));
    }
}
