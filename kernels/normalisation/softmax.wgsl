// The centre is the greatest element, and the spread is the sum of exp(x - centre).
const CENTRED = true;
// The least finite float, so that a part that is all -infinity has a spread of 0, and not of NaN.
const NEUTRAL = -0x1.fffffep+127f;

fn gather(a: vec4f, b: vec4f) -> vec4f { return max(a, b); }
fn centre_of(gathered: vec4f, count: f32) -> vec4f { return gathered; }
fn centred(x: vec4f, centre: vec4f) -> vec4f { return exp(x - centre); }
fn shifted(x: vec4f, shift: vec4f) -> vec4f { return x * exp(shift); }
fn term(x: vec4f) -> vec4f { return x; }
// A part's spread about the line's centre, from which its own lies `shift` away.
fn recentred(spread: vec4f, shift: vec4f, count: f32) -> vec4f { return spread * exp(shift); }

// Some drivers make exp(NaN) infinite. Either way, the whole line is NaN.
fn factor_of(spread: vec4f) -> vec4f {
    let spoilt = bitcast<vec4u>(spread) >= vec4(0x7f800000u);
    return bitcast<vec4f>(bitcast<vec4u>(1.0 / spread) | (vec4u(spoilt) * 0x7fc00000u));
}
