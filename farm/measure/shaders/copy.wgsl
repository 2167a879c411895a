// The roof: a plain copy of COUNT vectors, STEPS for each thread, all loaded before any is stored.
fn main(group: u32, thread: u32) {
    let first = group * THREADS * STEPS + thread;
    {% for step in range(STEPS) %}
    let vector{{ step }} = load_source(min(first + {{ step }}u * THREADS, COUNT - 1u));
    {% endfor %}
    {% for step in range(STEPS) %}
    if first + {{ step }}u * THREADS < COUNT { store_sink(first + {{ step }}u * THREADS, vector{{ step }}); }
    {% endfor %}
}
