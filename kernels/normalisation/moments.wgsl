// The centre is the mean if the operator is CENTRED, and otherwise 0. The spread is the sum of (x - centre)^2.
const NEUTRAL = 0f;

fn gather(a: vec4f, b: vec4f) -> vec4f { return a + b; }
fn centre_of(gathered: vec4f, count: f32) -> vec4f { return select(vec4f(), gathered / count, CENTRED); }
fn centred(x: vec4f, centre: vec4f) -> vec4f { return x - centre; }
fn shifted(x: vec4f, shift: vec4f) -> vec4f { return x + shift; }
fn term(x: vec4f) -> vec4f { return x * x; }
// A part's spread about the line's centre, from which its own lies `shift` away.
fn recentred(spread: vec4f, shift: vec4f, count: f32) -> vec4f { return spread + count * shift * shift; }
fn factor_of(spread: vec4f) -> vec4f { return inverseSqrt(spread / f32(LENGTH) + EPSILON); }
