// From each stack of LENGTH rows, copies the COUNT that the indices name. An index out of range gives zeros.
{% include "write_vectors.wgsl" %}
{% include "row_starts.wgsl" %}

fn row_start(row: u32) -> u32 {
    let at = row % COUNT * INDEX_WORDS;
    let low = one_indices(at);
    let negative = SIGNED && low >= 0x80000000u;
    let index = low + select(0u, LENGTH, negative);
    var valid = index < LENGTH;
    if INDEX_WORDS == 2u { valid &= one_indices(at + 1u) == select(0u, 0xffffffffu, negative); }
    return select(NOWHERE, (row / COUNT * LENGTH + index) * WIDTH, valid);
}

fn fetch(first: u32) -> vec4u {
    let here = cells(first, WIDTH);
    let starts = row_starts(here.rows);
    return select(get_data(starts + here.columns), vec4(0u), starts == vec4(NOWHERE));
}
