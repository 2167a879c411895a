// The least or the GREATEST of a set. Elements are compared as unsigned keys, of which the lowest wins, because
// WGSL's min() is not defined on NaN and may flush subnormals.
alias Term = u32;
alias Terms = vec4u;
const REPEATS_ARE_HARMLESS = true;
const SIGN = vec4(0x80000000u);
const FLIP = vec4(select(0u, 0xffffffffu, GREATEST));
const SHIFT = vec4(select(0u, 16u, HALF));
// Wraps the NaNs that sort last round to the low end, so that any NaN wins.
const ROTATION = vec4(select(0x007fffffu, 0x03ff0000u, HALF));

fn enter(bits: vec4u) -> Terms {
    if !FLOAT { return bits ^ FLIP ^ (SIGN * u32(SIGNED)); }
    let wide = bits << SHIFT;
    return (wide ^ FLIP ^ (bitcast<vec4u>(bitcast<vec4i>(wide) >> vec4(31u)) | SIGN)) + ROTATION;
}

fn leave(keys: Terms, count: vec4u) -> vec4u {
    if !FLOAT { return keys ^ FLIP ^ (SIGN * u32(SIGNED)); }
    let ordered = (keys - ROTATION) ^ FLIP;
    return (ordered ^ (bitcast<vec4u>(bitcast<vec4i>(~ordered) >> vec4(31u)) | SIGN)) >> SHIFT;
}

fn neutral() -> Terms { return enter(vec4(OF_NOTHING)); }

fn merge(a: Terms, b: Terms) -> Terms { return min(a, b); }
