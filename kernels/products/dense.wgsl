{% set operand = left_dense if side == "left" else right_dense %}
{{ placing("start_of_" ~ side, operand.batch_axes) }}

fn fetch_{{ side }}(batch: u32, line: u32, k: u32) -> Four {
    const apart = vec2u({{ operand.lines.stride }}, {{ operand.depth.stride }});
    let first = start_of_{{ side }}(batch) + line * apart.x + k * apart.y;
    return get_{{ side }}_terms(first + LANES * select(apart.x, apart.y, {{ side | upper }}_ALONG));
}
