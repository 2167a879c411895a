// How many of a window's taps count for its mean, from the places of the windows' first taps.

// Those in the first `span` places.
fn counted(starts: vec4u, taps: u32, dilation: u32, span: u32) -> vec4u {
    let early = vec4u(max(-vec4i(starts), vec4(0)));
    let reached = min((span - starts + (dilation - 1u)) / dilation, vec4(taps));
    return reached - (early + (dilation - 1u)) / dilation;
}

fn counts(top: u32, lefts: vec4u) -> vec4u {
    if !(OVERHANGS_X || OVERHANGS_Y) { return vec4(TAPS_X * TAPS_Y); }
    let down = counted(vec4(top + COUNTED_PAD_Y), TAPS_Y, DILATION_Y, COUNTED_Y);
    return down * counted(lefts + COUNTED_PAD_X, TAPS_X, DILATION_X, COUNTED_X);
}
