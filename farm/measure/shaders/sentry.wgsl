// Notes one word of `actual` that lies outside its bounds. It compares integers, since WGSL promises little about NaN.
// `report` holds a flag, then the word's index and its value.

// Orders floats by their bits: -NaN, -infinity, ..., -0, +0, ..., +infinity, +NaN.
fn ordered(bits: vec4<u32>) -> vec4<u32> {
    if !FLOAT { return bits; }
    return bits ^ select(vec4(0x80000000u), vec4(0xffffffffu), bits >= vec4(0x80000000u));
}

// The subtractions wrap, so bounds may run past the end of the order, as those of a signed integer or of any NaN do.
fn outside(value: vec4<u32>, least: vec4<u32>, most: vec4<u32>) -> vec4<bool> {
    let unwritten = (value == vec4(POISON)) & (least == vec4(FIRST_NAN)) & vec4(FLOAT);
    return unwritten | (ordered(value) - ordered(least) > ordered(most) - ordered(least));
}

fn wrong_words(i: u32) -> vec4<bool> {
    let least = low[i];
    // A dry check, which has a longer report, loads the same words but goes on as if they were right.
    let heeded = vec4(select(0xffffffffu, 0u, arrayLength(&report) > 4u));
    let value = least ^ ((actual[i] ^ least) & heeded);
    if EXACT { return value != least; }
    let most = high[i];
    if BITS == 32u { return outside(value, least, most); }
    // Each element of a word is moved to its top in turn.
    let top = ~vec4((1u << (32u - BITS)) - 1u);
    var wrong = vec4(false);
    for (var shift = vec4(0u); shift.x < 32u; shift += BITS) {
        wrong |= outside((value << shift) & top, (least << shift) & top, (most << shift) & top);
    }
    return wrong;
}

fn main(group: u32, thread: u32) {
    let end = min(arrayLength(&actual), (group + 1u) * THREADS * STEPS);
    for (var i = group * THREADS * STEPS + thread; i < end; i += THREADS) {
        let wrong = wrong_words(i);
        if any(wrong) {
            if atomicExchange(&report[0], 1u) == 0u {
                let lane = select(select(select(3u, 2u, wrong.z), 1u, wrong.y), 0u, wrong.x);
                atomicExchange(&report[1], 4u * i + lane);
                atomicExchange(&report[2], actual[i][lane]);
            }
            return;
        }
    }
}
