// A plain read of COUNT vectors: the roof of a case whose output is tiny, and the cache eviction.
fn main(group: u32, thread: u32) {
    let first = group * THREADS * STEPS + thread;
    var seen = vec4<u32>();
    {% for step in range(STEPS) %}
    seen ^= load_source(min(first + {{ step }}u * THREADS, COUNT - 1u));
    {% endfor %}
    // Almost never true, but the compiler cannot know that, so every load stays.
    if (seen.x ^ seen.y ^ seen.z ^ seen.w) == 0x9e3779b9u { store_sink(0u, seen); }
}
