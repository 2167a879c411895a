// What is known of four sets so far. `rule` says how their elements combine. If they are RANKED, the second plane
// tells where the winner is: among equal keys the lowest rank wins, and a rank is an index, or for the LAST its inverse.
{% include rule %}
const PLANES = select(1u, 2u, RANKED);
alias State = array<Terms, PLANES>;

{% if RANKED %}
const NO_RANK = vec4(0xffffffffu);
const RANK_FLIP = vec4(select(0u, 0xffffffffu, LAST));

fn nothing() -> State { return State(neutral(), NO_RANK); }

// The two zeros tie, and so do all NaNs.
fn state_of(keys: Terms, indices: vec4u, inside: vec4<bool>) -> State {
    var tying = keys;
    if FLOAT {
        tying = select(keys, enter(vec4u()), keys == enter(SIGN >> SHIFT));
        tying = max(tying, enter((vec4(OF_NOTHING) ^ (SIGN >> SHIFT)) + 1u));
    }
    return State(select(neutral(), tying, inside), select(NO_RANK, indices ^ RANK_FLIP, inside));
}

fn merged(a: State, b: State) -> State {
    let better = (b[0] < a[0]) | ((b[0] == a[0]) & (b[1] < a[1]));
    return State(min(a[0], b[0]), select(a[1], b[1], better));
}

fn winners(state: State) -> vec4u { return state[1] ^ RANK_FLIP; }
{% else %}
fn nothing() -> State { return State(neutral()); }

fn state_of(terms: Terms, indices: vec4u, inside: vec4<bool>) -> State {
    return State(select(neutral(), terms, inside));
}

fn merged(a: State, b: State) -> State { return State(merge(a[0], b[0])); }
{% endif %}
