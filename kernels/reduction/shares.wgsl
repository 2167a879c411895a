// Reads a line, a vector at each of its STEPS. In COLUMNS, a step is one element of each of four lines. Otherwise a line
// is made of runs of RUN neighbouring elements. A run is read as CELLS whole vectors, whatever its alignment.
{% from "_lib/builtin/places.wgsl" import placing %}
{% include "teamwork.wgsl" %}
{{ placing("start_of_line", kept_axes) }}
{{ placing("start_of_run", run_axes) }}
const PART_STEPS = TEAM * TURNS * LOADS;

fn read_step(starts: vec4u, own_step: u32) -> Elements {
    // Steps past the end read the last one again, which is cheaper than a branch.
    let even = STEPS == PARTS * PART_STEPS;
    let step = select(min(own_step, STEPS - 1u), own_step, even);
    let counts = vec4(even || REPEATS_ARE_HARMLESS || own_step < STEPS);
    let run = starts + start_of_run(step / CELLS);
    if COLUMNS { return Elements(enter(get_x(run)), vec4(step), counts); }
    let whole = RUN % 4u == 0u;
    let within = 4u * (step % CELLS) + LANES - select(run.x % 4u, 0u, whole);
    return Elements(enter(get_x(run.x + within)), within, counts & (vec4(whole) | (within < vec4(RUN))));
}

fn only_lane(state: State, lane: u32) -> State {
    var chosen = state;
    @unroll for (var plane = 0u; plane < PLANES; plane++) { chosen[plane] = Terms(state[plane][lane]); }
    return chosen;
}

fn across_lanes(state: State) -> State {
    if COLUMNS { return state; }
    return merged(merged(only_lane(state, 0u), only_lane(state, 1u)), merged(only_lane(state, 2u), only_lane(state, 3u)));
}

// A turn's loads are in flight together. Adding up each turn apart also keeps a sum's chain of roundings short.
fn read_turn(starts: vec4u, first: u32) -> State {
    var steps: array<Elements, LOADS>;
    @unroll for (var load = 0u; load < LOADS; load++) { steps[load] = read_step(starts, first + load * TEAM); }
    var terms = terms_of(steps[0]);
    @unroll for (var load = 1u; load < LOADS; load++) { terms = merge(terms, terms_of(steps[load])); }
    var state = state_from(terms);
    {% if RANKED %}
    @unroll for (var load = 0u; load < LOADS; load++) { state = with_rank(state, steps[select(LOADS - 1u - load, load, LAST)]); }
    {% endif %}
    return state;
}

fn line_starts() -> vec4u {
    let lines = seat.lines;
    return vec4(start_of_line(lines.x), start_of_line(lines.y), start_of_line(lines.z), start_of_line(lines.w));
}

fn share_of(part: u32) -> State {
    let starts = line_starts();
    let first = part * PART_STEPS + seat.member;
    var state = nothing();
    if TURNS == 1u {
        state = read_turn(starts, first);
    } else {
        for (var turn = 0u; turn < TURNS; turn++) { state = merged(state, read_turn(starts, first + turn * LOADS * TEAM)); }
    }
    return across_lanes(state);
}
