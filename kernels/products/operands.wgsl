// What every product starts from. Each operand's own shader defines `fetch_left` or `fetch_right`.
{% include "results.wgsl" %}
{% from "_lib/builtin/places.wgsl" import placing %}
{% for side, shader in [("left", left_shader), ("right", right_shader)] %}
{% include shader %}
{% endfor %}

// Four terms from the kth of a line on if LEFT_ALONG, and else the kth term of four lines. Past the last term they
// are zero. Past the last line they are anything.
fn left(batch: u32, line: u32, k: u32) -> Four { return within_depth(fetch_left(batch, line, k), k, LEFT_ALONG); }
fn right(batch: u32, line: u32, k: u32) -> Four { return within_depth(fetch_right(batch, line, k), k, RIGHT_ALONG); }

fn within_depth(terms: Four, k: u32, along: bool) -> Four {
    if PARTS * TURNS * STEP == DEPTH { return terms; }
    if along && DEPTH % 4u != 0u { return select(Four(), terms, k + LANES < vec4(DEPTH)); }
    return select(Four(), terms, k < DEPTH);
}
