// Each thread normalises STEPS runs of four neighbouring elements. A channel lasts for INNER elements.
{% include "_lib/builtin/tensors.wgsl" %}

struct Channels { mean: vec4f, factor: vec4f, bias: vec4f }

// Lanes that are given the same expression cost only once.
fn channels(at: vec4u) -> Channels {
    return Channels(get_inputMean(at), get_scale(at) * inverseSqrt(get_inputVar(at) + EPSILON), get_b(at));
}

fn channels_from(first: u32) -> Channels {
    if INNER < 3u { return channels((first + LANES) / INNER % CHANNELS); }
    let here = first / INNER % CHANNELS;
    if INNER % 4u == 0u { return channels(vec4(here)); }
    // The lanes lie in two channels at most.
    let both = channels(vec2(here, (here + 1u) % CHANNELS).xyyy);
    let next = first % INNER + LANES >= vec4(INNER);
    return Channels(
        select(both.mean.xxxx, both.mean, next),
        select(both.factor.xxxx, both.factor, next),
        select(both.bias.xxxx, both.bias, next),
    );
}

fn main(group: u32, thread: u32) {
    let start = 4u * (group * THREADS * STEPS + thread);
    // All the loads come before the first store, so that they are in flight together.
    var results: array<vec4f, STEPS>;
    @unroll for (var step = 0u; step < STEPS; step++) {
        let first = min(start + 4u * THREADS * step, LAST);
        let x = get_x(first + LANES);
        let own = channels_from(first);
        results[step] = (x - own.mean) * own.factor + own.bias;
    }
    @unroll for (var step = 0u; step < STEPS; step++) {
        let first = start + 4u * THREADS * step;
        put_y(first + LANES, results[step], vec4(first <= LAST));
    }
}
