// Each thread works out STEPS runs of four neighbouring results, from operands that are broadcast to their shape.
{% include "_lib/builtin/tensors.wgsl" %}
{% include "functions.wgsl" %}
alias Result = vec4<{{ tensors.result.scalar }}>;

fn apply(first: u32) -> Result {
    {% for name in operands %}
    let {{ name }} = view_{{ name }}(first);
    {% endfor %}
    return {{ expression }};
}

fn main(group: u32, thread: u32) {
    let start = 4u * (group * THREADS * STEPS + thread);
    // All the loads come before the first store, so that they are in flight together.
    var results: array<Result, STEPS>;
    @unroll for (var step = 0u; step < STEPS; step++) { results[step] = apply(min(start + 4u * THREADS * step, LAST)); }
    @unroll for (var step = 0u; step < STEPS; step++) {
        let first = start + 4u * THREADS * step;
        put_result(first + LANES, results[step], vec4(first <= LAST));
    }
}
