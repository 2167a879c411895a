// What is known of four sets so far. `rule` says how their elements combine. If they are RANKED, the second plane
// tells where the winner is: among equal keys the lowest rank wins, and a rank is an index, or for the LAST its inverse.
{% include rule %}
const PLANES = select(1u, 2u, RANKED);
alias State = array<Terms, PLANES>;
// One element of each set. Those that are not `inside` count for nothing.
struct Elements { terms: Terms, indices: vec4u, inside: vec4<bool> }

fn terms_of(elements: Elements) -> Terms { return select(neutral(), elements.terms, elements.inside); }

fn state_of(elements: Elements) -> State { return with_rank(state_from(terms_of(elements)), elements); }

{% if RANKED %}
const NO_RANK = vec4(0xffffffffu);
const RANK_FLIP = vec4(select(0u, 0xffffffffu, LAST));

fn nothing() -> State { return State(neutral(), NO_RANK); }

// The last of the keys that tie with these. The two zeros tie, and so do all NaNs. Only the GREATEST is ever ranked.
fn last_tying(keys: Terms) -> Terms {
    if !FLOAT { return keys; }
    let last_nan = enter((vec4(OF_NOTHING) ^ (SIGN >> SHIFT)) + 1u);
    return max(select(keys, enter(SIGN >> SHIFT), keys == enter(vec4u())), last_nan);
}

// With no rank yet.
fn state_from(keys: Terms) -> State { return State(last_tying(keys), NO_RANK); }

// Takes the rank of the elements that tie with the winner, so call it for the preferred index last.
fn with_rank(state: State, elements: Elements) -> State {
    let ties = elements.inside & (elements.terms <= state[0]);
    return State(state[0], select(state[1], elements.indices ^ RANK_FLIP, ties));
}

fn merged(a: State, b: State) -> State {
    let better = (b[0] < a[0]) | ((b[0] == a[0]) & (b[1] < a[1]));
    return State(min(a[0], b[0]), select(a[1], b[1], better));
}

fn winners(state: State) -> vec4u { return state[1] ^ RANK_FLIP; }
{% else %}
fn nothing() -> State { return State(neutral()); }

fn state_from(terms: Terms) -> State { return State(terms); }

fn with_rank(state: State, elements: Elements) -> State { return state; }

fn merged(a: State, b: State) -> State { return State(merge(a[0], b[0])); }
{% endif %}
