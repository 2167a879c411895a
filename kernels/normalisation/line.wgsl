// A team of threads holds a line, or one of its PARTS, in registers: STEPS vectors for each thread. A line has LENGTH
// elements that lie INNER apart. In rows, a vector's lanes belong to one line; in COLUMNS, to four.
// Every line has a centre, and a spread about it. The operator's `rule` says what they are.
{% include "_lib/builtin/tensors.wgsl" %}
{% include "_lib/builtin/fold.wgsl" %}
{% include rule %}
const STEP_LENGTH = select(4u * TEAM, TEAM, COLUMNS);
const PART_LENGTH = STEPS * STEP_LENGTH;

struct Seat { thread: u32, member: u32, part: u32, lines: vec4u }
var<private> seat: Seat;
var<private> held: array<vec4f, STEPS>;

// The lanes of one among `width` threads. If they cannot be one load, each lane's loads are neighbours instead.
fn lanes_of(thread: u32, width: u32) -> vec4u { return select(thread + LANES * width, 4u * thread + LANES, ALIGNED); }

fn take_seat(group: u32, thread: u32) {
    let bundle = group / PARTS * (THREADS / TEAM_SPAN) + thread / TEAM_SPAN;
    let columns = bundle * 4u * TEAM_STRIDE + lanes_of(thread % TEAM_STRIDE, TEAM_STRIDE);
    seat = Seat(thread, thread / TEAM_STRIDE % TEAM, group % PARTS, select(vec4(bundle), columns, COLUMNS));
}

// Along the line.
fn indices(step: u32) -> vec4u {
    let start = seat.part * PART_LENGTH + step * STEP_LENGTH;
    // SwiftShader gets a select between two constant vectors wrong, and for a team of one these would be such.
    if COLUMNS { return vec4(start + seat.member); }
    return start + lanes_of(seat.member, TEAM);
}

// The first test costs nothing once the loops are unrolled, and settles all steps but the last.
fn inside(step: u32) -> vec4<bool> {
    let always = (PARTS - 1u) * PART_LENGTH + (step + 1u) * STEP_LENGTH <= LENGTH;
    return vec4(always) | (select(indices(step), indices(step).xxxx, ALIGNED) < vec4(LENGTH));
}

// In a tensor whose lines have this length.
fn places(index: vec4u, length: u32) -> vec4u {
    return (seat.lines / INNER * length + index) * INNER + seat.lines % INNER;
}

fn length_of(part: u32) -> f32 { return f32(min(PART_LENGTH, LENGTH - part * PART_LENGTH)); }

// One lane of one thread speaks for each line.
fn speaks() -> vec4<bool> { return vec4(seat.member == 0u) & (seat.lines < vec4(LINES)) & vec4(true, vec3(COLUMNS)); }

fn load_held() {
    @unroll for (var step = 0u; step < STEPS; step++) { held[step] = get_x(places(indices(step), LENGTH)); }
}

{% if COLUMNS %}
alias Part = vec4f;
fn as_part(lanes: vec4f) -> Part { return lanes; }
{% else %}
alias Part = f32;
fn as_part(lanes: vec4f) -> Part { return lanes.x; }
{% endif %}

// A fold either gathers a centre or adds up a spread.
var<private> gathering: bool;
fn combine(a: Part, b: Part) -> Part { return select(a + b, as_part(gather(vec4(a), vec4(b))), gathering); }

fn gather_team(own: vec4f) -> vec4f {
    if !CENTRED { return vec4(NEUTRAL); }
    gathering = true;
    return vec4(fold_team(as_part(own), seat.thread));
}

fn sum_team(own: vec4f) -> vec4f {
    gathering = false;
    return vec4(fold_team(as_part(own), seat.thread));
}

fn gather_lanes(own: vec4f) -> vec4f {
    return select(gather(gather(own.xxxx, own.yyyy), gather(own.zzzz, own.wwww)), own, COLUMNS);
}

fn sum_lanes(own: vec4f) -> vec4f { return select(vec4((own.x + own.y) + (own.z + own.w)), own, COLUMNS); }

fn gather_held() -> vec4f {
    var own = vec4(NEUTRAL);
    @unroll for (var step = 0u; step < STEPS; step++) { own = gather(own, select(vec4(NEUTRAL), held[step], inside(step))); }
    return gather_team(gather_lanes(own));
}

fn centre_held(centre: vec4f) {
    @unroll for (var step = 0u; step < STEPS; step++) { held[step] = centred(held[step], centre); }
}

fn spread_of_held() -> vec4f {
    var own = vec4f();
    @unroll for (var step = 0u; step < STEPS; step++) { own += term(select(vec4f(), held[step], inside(step))); }
    return sum_team(sum_lanes(own));
}
