// Loads LOAD neighbouring elements at once, and stores STORE. Each is 1, 2 or 4, and `index` counts whole runs.
alias Element = {{ element }};
alias Loaded = array<Element, LOAD>;
alias Stored = array<Element, STORE>;

fn load_run(index: u32) -> Loaded {
    let run = load_source(index);
    {% if LOAD == 4 %}
    return Loaded(run.x, run.y, run.z, run.w);
    {% elif LOAD == 2 %}
    return Loaded(run.x, run.y);
    {% else %}
    return Loaded(run);
    {% endif %}
}

fn store_run(index: u32, run: Stored) {
    {% if STORE == 4 %}
    store_sink(index, vec4(run[0], run[1], run[2], run[3]));
    {% elif STORE == 2 %}
    store_sink(index, vec2(run[0], run[1]));
    {% else %}
    store_sink(index, run[0]);
    {% endif %}
}
