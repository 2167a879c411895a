// The compute roof: TURNS times 256 fused multiply-adds in each thread, in eight chains, with no memory traffic.
alias Four = vec4<{{ term }}>;

fn main(group: u32, thread: u32) {
    let seed = {{ term }}(f32((group + thread) % 64u) / 512.0);
    var a = seed + Four(0.01, 0.02, 0.03, 0.04);
    var b = seed + Four(0.05, 0.06, 0.07, 0.08);
    for (var turn = 0u; turn < TURNS; turn++) {
        @unroll for (var step = 0u; step < 32u; step++) {
            a = fma(a, a, Four(0.1));
            b = fma(b, b, Four(0.1));
        }
    }
    // Never true, but the compiler cannot know that.
    if dot(a, b) == 7.0 { sink[0] = 1u; }
}
