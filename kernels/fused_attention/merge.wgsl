// The last pass of an attention whose keys were cut into parts: weighs each part by its peak.
{% include "results.wgsl" %}

fn main(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let row = index / VALUE_FOURS;
    let query = vec3(row / TOKENS / HEADS, row / TOKENS % HEADS, row % TOKENS);
    var peak = LOWEST;
    @unroll for (var part = 0u; part < PARTS; part++) { peak = max(peak, get_partial(partial_at(part, query, VALUE_FOURS)).x); }
    var sums = vec4f();
    var weights = 0.0;
    @unroll for (var part = 0u; part < PARTS; part++) {
        let own = get_partial(partial_at(part, query, VALUE_FOURS));
        let factor = exp(max(own.x - peak, -200.0));
        sums += factor * get_partial(partial_at(part, query, index % VALUE_FOURS));
        weights += factor * own.y;
    }
    deliver(0u, query, index % VALUE_FOURS, sums, peak, weights);
}
