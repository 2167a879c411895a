// What the operators' expressions may call, beyond WGSL's own functions.

// Floats are compared by their bits, because WGSL lets a driver assume that there are no NaNs and flush subnormals.
// `sign` is the sign's bit, and `infinity` the bits of +infinity.
fn are_numbers(a: vec4u, b: vec4u, sign: u32, infinity: u32) -> vec4<bool> {
    return max(a & vec4(sign - 1u), b & vec4(sign - 1u)) <= vec4(infinity);
}

// An integer that sorts as the float does. Both zeros have the same.
fn order(bits: vec4u, sign: u32) -> vec4i {
    let magnitude = vec4i(bits & vec4(sign - 1u));
    return select(magnitude, -magnitude, bits >= vec4(sign));
}

fn is_nan(x: vec4f) -> vec4<bool> { return (bitcast<vec4u>(x) << vec4(1u)) > vec4(0xff000000u); }

// WGSL's min and max may drop a NaN.
fn clipped(x: vec4f, low: vec4f, high: vec4f) -> vec4f { return select(min(max(x, low), high), x, is_nan(x)); }

fn sigmoid(x: vec4f) -> vec4f {
    let small = exp(-abs(x));
    return select(small, vec4(1.0), x >= vec4(0.0)) / (1.0 + small);
}

// Some drivers' own overflows on large values. Near zero, a series keeps the digits that the quotient loses.
fn safe_tanh(x: vec4f) -> vec4f {
    let small = exp(-2.0 * abs(x));
    let series = x + x * x * x * (x * x * (2.0 / 15.0) - 1.0 / 3.0);
    return select(sign(x) * (1.0 - small) / (1.0 + small), series, abs(x) < vec4(0.0625));
}

// 1 - erf(|x|), within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun.
fn erf_tail(x: vec4f) -> vec4f {
    let t = 1.0 / (1.0 + 0.3275911 * min(abs(x), vec4(10.0)));
    return t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))) * exp(-x * x);
}

fn erf(x: vec4f) -> vec4f { return select(1.0 - erf_tail(x), erf_tail(x) - 1.0, x < vec4(0.0)); }

fn gelu(x: vec4f) -> vec4f {
    let half_tail = 0.5 * erf_tail(x * 0.70710678);
    return x * select(1.0 - half_tail, half_tail, x < vec4(0.0));
}

fn gelu_by_tanh(x: vec4f) -> vec4f { return x * sigmoid(1.59576912 * x * (1.0 + 0.044715 * x * x)); }

// WGSL's own is not defined for a base that is negative, nor for 0 to the power of 0.
fn float_power(x: vec4f, y: vec4f) -> vec4f {
    let magnitude = exp2(y * log2(abs(x)));
    let negative = bitcast<vec4i>(x) < vec4(0);
    let signed = select(magnitude, -magnitude, negative & (fract(0.5 * y) == vec4(0.5)));
    let undefined = (x < vec4(0.0)) & (floor(y) != y);
    let bits = bitcast<vec4u>(signed) | select(vec4(0u), vec4(0x7fc00000u), undefined);
    return select(bitcast<vec4f>(bits), vec4(1.0), (y == vec4(0.0)) | (x == vec4(1.0)));
}

// It wraps. To a negative power, only 1 and -1 give anything but 0.
fn integer_power(x: vec4i, y: vec4i) -> vec4i {
    var result = select(vec4(1), vec4(0), (y < vec4(0)) & (abs(x) != vec4(1)));
    var square = x;
    for (var rest = vec4u(abs(y)); any(rest != vec4(0u)); rest >>= vec4(1u)) {
        result *= select(vec4(1), square, (rest & vec4(1u)) == vec4(1u));
        square *= square;
    }
    return result;
}

// A narrow integer wraps at its own width.
fn signed_bits(x: vec4i, bits: u32) -> vec4i { return (x << vec4(32u - bits)) >> vec4(32u - bits); }
