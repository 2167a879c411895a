// Where a query's weighted sums go: into the result, or into `partial` while the keys are cut into parts.
{% include "_lib/builtin/tensors.wgsl" %}
const VALUE_FOURS = (VALUE_SIZE + 3u) / 4u;
// No score is below LOWEST. A key that is not seen has HIDDEN, and so a weight of 0 even if there is no other.
const LOWEST = -3e38;
const HIDDEN = -3.4e38;

// A query is its batch, head and token. Its last four in `partial` are its peak and the sum of its weights.
fn partial_at(part: u32, query: vec3u, four: u32) -> vec4u {
    return ((((part * BATCHES + query.x) * HEADS + query.y) * TOKENS + query.z) * (VALUE_FOURS + 1u) + four) * 4u + LANES;
}

// Each weight was exp(score - peak).
fn deliver(part: u32, query: vec3u, four: u32, sums: vec4f, peak: f32, weights: f32) {
    if any(vec3(query.xz, four) >= vec3(BATCHES, TOKENS, VALUE_FOURS)) { return; }
    {% if "y" in tensors %}
    // The peak's own weight is 1, so less means that no key was seen.
    let columns = four * 4u + LANES;
    put_y(dot(query, vec3u{{ y_strides }}) + columns, sums / max(weights, 0.5), columns < vec4(VALUE_SIZE));
    {% else %}
    put_partial(partial_at(part, query, four), sums, vec4(true));
    put_partial(partial_at(part, query, VALUE_FOURS), vec4(peak, weights, 0.0, 0.0), vec4(four == 0u));
    {% endif %}
}
