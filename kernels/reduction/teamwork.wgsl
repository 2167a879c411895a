// How a reduction's team joins its members' states, and writes what comes of them.
{% include "states.wgsl" %}
{% include "seat.wgsl" %}

// Every member gets the team's state.
fn fold_states(own: State) -> State {
    var state = own;
    state[0] = Terms(fold_team(as_part(own[0]), seat.thread));
    {% if RANKED %}
    state[1] = Terms(fold_team(as_part(select(NO_RANK, own[1], own[0] == state[0])), seat.thread));
    {% endif %}
    return state;
}

fn speaks() -> vec4<bool> { return seat.wanted & vec4(seat.member == 0u); }

// Where one part's states wait for a further pass.
fn part_places(part: u32, plane: u32) -> vec4u { return (part * PLANES + plane) * LINES + seat.lines; }

{% if "y" in tensors %}
fn finish(state: State) { put_y(seat.lines, {{ "winners(state)" if RANKED else "leave(state[0], vec4(COUNT))" }}, speaks()); }
{% endif %}
