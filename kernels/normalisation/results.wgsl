// Scales the centred values that line.wgsl holds, and writes them.
var<private> scales: array<vec4f, STEPS>;
var<private> biases: array<vec4f, STEPS>;

fn load_weights(step: u32) {
    let at = places(indices(step), LENGTH);
    {% for name, weights in (("scale", "scales"), ("b", "biases")) if name in tensors %}
    if ALIGNED {
        {{ weights }}[step] = view_{{ name }}(at.x);
    } else {
        @unroll for (var lane = 0u; lane < 4u; lane++) {
            {{ weights }}[step][lane] = one_{{ name }}(place_{{ name }}(at[lane]));
        }
    }
    {% endfor %}
}

// Where registers allow, the weights travel along with the line, and not after its folds.
fn load_early_weights() {
    if !EARLY_WEIGHTS { return; }
    @unroll for (var step = 0u; step < STEPS; step++) { load_weights(step); }
}

// ONNX rounds to the input's type before it scales, and again before it adds the bias.
fn rounded(x: vec4f) -> vec4f {
    if !HALF { return x; }
    return vec4(unpack2x16float(pack_halves(x.xy)), unpack2x16float(pack_halves(x.zw)));
}

fn write_results(centre: vec4f, spread: vec4f) {
    let factor = factor_of(spread);
    @unroll for (var step = 0u; step < STEPS; step++) {
        if !EARLY_WEIGHTS { load_weights(step); }
        held[step] *= factor;
        {% if "scale" in tensors %}
        held[step] = rounded(held[step]) * scales[step];
        {% endif %}
        {% if "b" in tensors %}
        held[step] = rounded(held[step]) + biases[step];
        {% endif %}
    }
    @unroll for (var step = 0u; step < STEPS; step++) {
        put_y(places(indices(step), LENGTH), held[step], inside(step) & (seat.lines < vec4(LINES)));
    }
    {% if "mean" in tensors %}
    put_mean(seat.lines, centre, speaks() & vec4(seat.part == 0u));
    {% endif %}
    {% if "invStdDev" in tensors %}
    put_invStdDev(seat.lines, factor, speaks() & vec4(seat.part == 0u));
    {% endif %}
}
