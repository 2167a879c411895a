// For an output whose rows of WIDTH elements each come from one row of the source, or from none.
// The including shader defines `fn row_start(row: u32) -> u32`.
{% include "rows.wgsl" %}
const NOWHERE = 0xffffffffu;

// With as few lookups as the lanes have rows.
fn row_starts(rows: vec4u) -> vec4u {
    let first = row_start(rows.x);
    if WIDTH % 4u == 0u { return vec4(first); }
    let last = row_start(rows.w);
    if WIDTH == 1u { return vec4(first, row_start(rows.y), row_start(rows.z), last); }
    return select(vec4(last), vec4(first), rows == rows.xxxx);
}
