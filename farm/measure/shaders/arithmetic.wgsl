// TURNS times 32 floating-point operations in each thread, in four chains, with no memory traffic.
fn main(group: u32, thread: u32) {
    var a = vec4(f32(group), f32(thread), f32(group + thread), f32(group ^ thread)) * 1e-6;
    var b = a + 0.1;
    var c = a + 0.2;
    var d = a + 0.3;
    for (var turn = 0u; turn < TURNS; turn++) {
        a = fma(a, a, vec4(0.1));
        b = fma(b, b, vec4(0.1));
        c = fma(c, c, vec4(0.1));
        d = fma(d, d, vec4(0.1));
    }
    // Never true, but the compiler cannot know that.
    if dot(a + b, c + d) < 0.0 { sink[0] = 1u; }
}
