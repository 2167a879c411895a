// Copies a view whose innermost runs are at least a vector long. Each thread writes STEPS whole vectors.
{% from "_lib/indexing.wgsl" import locate, vector_writer %}
{% from "_lib/cells.wgsl" import reader %}
{% set run = axes[-1] %}
{{ locate("source_of", axes, offset) }}
{{ vector_writer("sink", WORDS) }}

{% if aligned %}
// Every output vector is one input vector, perhaps backwards.
fn gather(first: u32) -> vec4<u32> {
    let words = load_source(source_of(first) / LANES);
    {% if run.stride > 0 %}
    return words;
    {% elif half %}
    return (words.wzyx << vec4(16u)) | (words.wzyx >> vec4(16u));
    {% else %}
    return words.wzyx;
    {% endif %}
}
{% else %}
{{ reader("source", half, 1) }}

// A vector takes `left` elements from one run and the rest from the next, so two lookups serve all its lanes.
fn gather(first: u32) -> vec4<u32> {
    let stride = {{ run.stride % 4294967296 }}u;
    let here = source_of(first);
    {% if axes | length > 1 and run.length % LANES %}
    let left = {{ run.length }}u - first % {{ run.length }}u;
    let next = source_of(first + left) - left * stride;
    {% else %}
    let left = LANES;
    let next = here;
    {% endif %}
    {% for lane in range(LANES) %}
    let lane{{ lane }} = get_source(select(next, here, {{ lane }}u < left) + {{ lane * run.stride % 4294967296 }}u);
    {% endfor %}
    {% if half %}
    return vec4(lane0, lane2, lane4, lane6) | (vec4(lane1, lane3, lane5, lane7) << vec4(16u));
    {% else %}
    return vec4(lane0, lane1, lane2, lane3);
    {% endif %}
}
{% endif %}

fn main(group: u32, thread: u32) {
    let first = group * THREADS * STEPS + thread;
    {% for step in range(STEPS) %}
    let vector{{ step }} = gather(min(first + {{ step }}u * THREADS, VECTORS - 1u) * LANES);
    {% endfor %}
    {% for step in range(STEPS) %}
    put_sink(first + {{ step }}u * THREADS, vector{{ step }});
    {% endfor %}
}
