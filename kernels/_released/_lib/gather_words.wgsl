// Copies any strided view to a dense output. Each thread writes one word: an element, or two float16s.
{% from "_lib/indexing.wgsl" import locate %}
{% from "_lib/cells.wgsl" import reader %}
{{ locate("source_of", axes, offset) }}
{{ reader("source", half, 1) }}

fn main(group: u32, thread: u32) {
    let word = group * THREADS + thread;
    if word >= WORDS { return; }
    {% if half %}
    let low = get_source(source_of(2u * word));
    let high = get_source(source_of(min(2u * word + 1u, COUNT - 1u)));
    store_sink(word, low | (high << 16u));
    {% else %}
    store_sink(word, get_source(source_of(word)));
    {% endif %}
}
