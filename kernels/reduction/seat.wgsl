// Which thread takes what. A line is the elements that are combined, and it is cut into PARTS. A team of threads
// takes one part of a line. TEAM_STRIDE teams side by side take a bundle of neighbouring lines.
// In COLUMNS, a vector's lanes belong to four lines, and otherwise to one.
{% include "_lib/builtin/tensors.wgsl" %}
{% include "_lib/builtin/fold.wgsl" %}
const GROUPS_PER_PART = GROUPS / PARTS;

struct Seat { thread: u32, member: u32, team: u32, lines: vec4u, wanted: vec4<bool> }
var<private> seat: Seat;

// Returns the workgroup's part. Earlier parts go to earlier workgroups.
fn take_seat(group: u32, any_thread: u32) -> u32 {
    let thread = team_thread(any_thread);
    let across = thread % TEAM_STRIDE;
    let bundle = group % GROUPS_PER_PART * (THREADS / TEAM_SPAN) + thread / TEAM_SPAN;
    var offsets = vec4(across);
    // If the lanes cannot be one load, each lane's loads are neighbours instead.
    if COLUMNS && ALIGNED { offsets = 4u * across + LANES; } else if COLUMNS { offsets += LANES * TEAM_STRIDE; }
    let first = bundle * BUNDLE_LINES;
    let lines = first + min(offsets, vec4(BUNDLE_LINES - 1u));
    // `offsets` may be constant, and SwiftShader gets the comparison of two constant vectors wrong.
    let wanted = (first + offsets < vec4(min(first + BUNDLE_LINES, LINES))) & vec4(true, vec3(COLUMNS));
    seat = Seat(thread, thread / TEAM_STRIDE % TEAM, bundle * TEAM_STRIDE + across, min(lines, vec4(LINES - 1u)), wanted);
    return group / GROUPS_PER_PART;
}

// What a team exchanges: a value for each of its lines.
{% if COLUMNS %}
alias Part = Terms;
fn as_part(lanes: Terms) -> Part { return lanes; }
{% else %}
alias Part = Term;
fn as_part(lanes: Terms) -> Part { return lanes.x; }
{% endif %}
fn combine(a: Part, b: Part) -> Part { return as_part(merge(Terms(a), Terms(b))); }
