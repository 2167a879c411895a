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

// A pair's place in cos and sin. On whole vectors, `n % a + n / a % b * a` crashes NVIDIA's compiler.
fn angle_of(head: u32, within: u32) -> u32 {
    let token = select(head / HEADS, head / (HEADS * TOKENS) * TOKENS + head % TOKENS, HEADS_FIRST) % GIVEN_TOKENS;
    {% if "positionIds" in tensors %}
    return one_positionIds(token * POSITION_WORDS) * TURNED + within;
    {% else %}
    return token * TURNED + within;
    {% endif %}
}

fn rotated(pairs: Pairs) -> array<vec4f, 2> {
    let first = get_x(pairs.heads * HEAD_SIZE + pairs.first);
    let second = get_x(pairs.heads * HEAD_SIZE + pairs.second);
    var angles: vec4u;
    @unroll for (var lane = 0u; lane < 4u; lane++) { angles[lane] = angle_of(pairs.heads[lane], pairs.within[lane]); }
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
