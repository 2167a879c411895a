// Writes a sequence's new keys, or values, after its past ones. A thread copies four elements of each cache.
{% include "_lib/builtin/tensors.wgsl" %}

fn main(group: u32, thread: u32) {
    const SIZE_FOURS = (SIZE + 3u) / 4u;
    let index = group * THREADS + thread;
    if index >= FOURS { return; }
    let columns = index % SIZE_FOURS * 4u + LANES;
    let token = index / SIZE_FOURS % PRESENT;
    let plane = index / SIZE_FOURS / PRESENT;
    let batch = plane / HEADS;
    let total = {{ "one_lengths(batch) + 1u" if "lengths" in tensors else "TOTAL" }};
    let new_token = token - (max(total, NEW) - NEW);
    {% for cache in caches %}
    var values{{ loop.index0 }} = vec4f();
    if new_token < NEW {
        values{{ loop.index0 }} = get_new{{ loop.index0 }}(dot(vec3(batch, plane % HEADS, new_token), vec3u{{ cache.new.strides }}) + columns);
    {% if cache.past %}
    } else if token < PAST {
        values{{ loop.index0 }} = get_past{{ loop.index0 }}((plane * PAST + token) * SIZE + columns);
    {% endif %}
    }
    {% endfor %}
    {% for cache in caches %}
    put_present{{ loop.index0 }}((plane * PRESENT + token) * SIZE + columns, values{{ loop.index0 }}, columns < vec4(SIZE));
    {% endfor %}
}
