// Where a product's sums go: into the result, or into `partial` while the depth is cut into parts.
{% include "_lib/builtin/tensors.wgsl" %}
alias Term = {{ term }};
alias Four = vec4<Term>;
const COLUMN_FOURS = (COLUMNS + 3u) / 4u;
{% if "bias" in tensors %}
{% from "_lib/builtin/places.wgsl" import placing %}
{{ placing("start_of_bias", bias_axes) }}
{% endif %}

// The sums of four columns, from a multiple of four. It leaves out what lies outside the result.
fn deliver(part: u32, batch: u32, row: u32, column: u32, sums: Four) {
    if any(vec3(batch, row, column) >= vec3(BATCHES, ROWS, COLUMNS)) { return; }
    let line = batch * ROWS + row;
    {% if "y" in tensors %}
    let columns = column + LANES;
    var values = sums * Term(FACTOR);
    {% if "bias" in tensors %}
    values += get_bias(start_of_bias(line) + columns * BIAS_COLUMN) * Term(BIAS_FACTOR);
    {% endif %}
    var at = line * SPAN + columns;
    @unroll for (var lane = 0u; lane < 4u; lane++) {
        if SPAN < COLUMNS { at[lane] += columns[lane] / SPAN * (BATCHES * ROWS - 1u) * SPAN; }
    }
    put_y(at, values, columns < vec4(COLUMNS));
    {% else %}
    put_partial((part * BATCHES * ROWS + line) * COLUMN_FOURS * 4u + column + LANES, sums, vec4(true));
    {% endif %}
}
