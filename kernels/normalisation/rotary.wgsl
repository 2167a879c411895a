// Each thread takes four pairs of elements at each of STEPS steps. Of a head's PAIRS, the first TURNED are rotated by
// their token's angles, and the rest are copied.
{% include "_lib/builtin/tensors.wgsl" %}
// Interleaved pairs then come as two runs of four neighbours, and are sorted in registers.
const IN_RUNS = INTERLEAVED && ALIGNED;

struct Pairs { heads: vec4u, within: vec4u, first: vec4u, second: vec4u, wanted: vec4<bool> }

// `first` and `second` are places in the head.
fn pairs_at(group: u32, thread: u32, step: u32) -> Pairs {
    let start = 4u * THREADS * (group * STEPS + step);
    let pairs = select(start + thread + LANES * THREADS, vec4(start + 4u * thread), ALIGNED);
    let heads = pairs / PAIRS;
    let within = pairs % PAIRS;
    let wanted = heads < vec4(ALL_HEADS);
    if INTERLEAVED { return Pairs(heads, within, 2u * within, 2u * within + select(1u, 4u, IN_RUNS), wanted); }
    let copied = vec4u(within >= vec4(TURNED));
    return Pairs(heads, within, within + copied * TURNED, within + TURNED + copied * (PAIRS - TURNED), wanted);
}

// The rows of cos and sin.
fn positions(heads: vec4u) -> vec4u {
    let tokens = select(heads / HEADS, heads / (HEADS * TOKENS) * TOKENS + heads % TOKENS, HEADS_FIRST);
    {% if "positionIds" in tensors %}
    return get_positionIds(tokens % GIVEN_TOKENS * POSITION_WORDS);
    {% else %}
    return tokens % GIVEN_TOKENS;
    {% endif %}
}

fn rotated(pairs: Pairs) -> array<vec4f, 2> {
    let first = get_x(pairs.heads * HEAD_SIZE + pairs.first);
    let second = get_x(pairs.heads * HEAD_SIZE + pairs.second);
    let angles = positions(pairs.heads) * TURNED + pairs.within;
    let cosine = get_cos(angles);
    let sine = get_sin(angles);
    let turned = pairs.within < vec4(TURNED);
    let a = select(first, vec4(first.xz, second.xz), IN_RUNS);
    let b = select(second, vec4(first.yw, second.yw), IN_RUNS);
    let new_a = select(a, a * cosine - b * sine, turned);
    let new_b = select(b, a * sine + b * cosine, turned);
    if IN_RUNS { return array(vec4(new_a.xy, new_b.xy).xzyw, vec4(new_a.zw, new_b.zw).xzyw); }
    return array(new_a, new_b);
}

fn main(group: u32, thread: u32) {
    // All the loads come before the first store, so that they are in flight together.
    var results: array<array<vec4f, 2>, STEPS>;
    @unroll for (var step = 0u; step < STEPS; step++) { results[step] = rotated(pairs_at(group, thread, step)); }
    @unroll for (var step = 0u; step < STEPS; step++) {
        let pairs = pairs_at(group, thread, step);
        put_y(pairs.heads * HEAD_SIZE + pairs.first, results[step][0], pairs.wanted);
        // The last pair of an odd head is half of one.
        let whole = pairs.second < vec4(HEAD_SIZE);
        put_y(pairs.heads * HEAD_SIZE + pairs.second, results[step][1], pairs.wanted & whole);
    }
}
