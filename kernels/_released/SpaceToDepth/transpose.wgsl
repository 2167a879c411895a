// Moves each BLOCK x BLOCK block of the input to the same position of BLOCK * BLOCK output planes.
//
// A thread takes STORE neighbouring blocks, and from each LOADS vectors of LOAD elements. It transposes them in
// registers, and stores one vector to each of its planes. ALONG neighbouring threads work on the same planes,
// so that their stores coalesce; the next ALONG take the following planes of the same blocks.
{% from "_lib/cells.wgsl" import vector %}

fn block_start(position: u32) -> u32 {
    return position / BLOCKS_PER_ROW * (BLOCK * WIDTH) + position % BLOCKS_PER_ROW * BLOCK;
}

fn within_block(plane: u32) -> u32 {
    return {{ "plane" if BLOCKS_PER_ROW == 1 else "plane / BLOCK * WIDTH + plane % BLOCK" }};
}

fn main(group: u32, thread: u32) {
    let id = group * THREADS + thread;
    let first_plane = id / ALONG % SHARES * (LOADS * LOAD);
    let column = id / (ALONG * SHARES) * ALONG + id % ALONG;
    if column >= COLUMNS { return; }

    {% for block in range(STORE) %}
    {% if block and BLOCKS_PER_ROW % STORE == 0 %}
    let start{{ block }} = start0 + {{ block }}u * BLOCK;
    {% else %}
    let start{{ block }} = block_start(column * STORE + {{ block }}u);
    {% endif %}
    {% for part in range(LOADS) %}
    let block{{ block }}_{{ part }} = load_source((start{{ block }} + within_block(first_plane + {{ part }}u * LOAD)) / LOAD);
    {% endfor %}
    {% endfor %}

    let image = column / PLANE_COLUMNS;
    let first = (image * (BLOCK * BLOCK) + first_plane) * PLANE_COLUMNS + column % PLANE_COLUMNS;
    {% for plane in range(LOADS * LOAD) %}
    store_sink(first + {{ plane }}u * PLANE_COLUMNS, {{ vector(scalar, STORE) }}(
        {% for block in range(STORE) %}
        block{{ block }}_{{ plane // LOAD }}{{ "[%d]" % (plane % LOAD) if LOAD > 1 }},
        {% endfor %}
    ));
    {% endfor %}
}
