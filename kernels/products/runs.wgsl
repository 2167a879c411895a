// A run is RUN of MatMulNBits' terms, which lie in one block.
struct Terms { fours: array<Four, RUN / 4u>, total: f32 }
struct Weights { words: vec4u, scale: Scale, zero: f32 }

// A scale is widened only where it is used, so that nothing waits for its load before then.
{% if tensors.scales.element(gpu) == "f16" %}
alias Scale = f16;
fn scale_at(at: u32) -> Scale { return load_scales_buffer(at); }
{% else %}
alias Scale = f32;
fn scale_at(at: u32) -> Scale { return one_scales(at); }
{% endif %}

// Loads are dear beside the arithmetic, so float16 terms come eight at a time.
fn eight_left(row: u32, k: u32) -> mat2x4f {
    {% if "eights" in tensors %}
    let words = select(vec4u(), get_eights((row * DEPTH + k) / 2u + LANES), PARTS * TURNS * STEP == DEPTH || k < DEPTH);
    return mat2x4f(vec4(unpack2x16float(words.x), unpack2x16float(words.y)), vec4(unpack2x16float(words.z), unpack2x16float(words.w)));
    {% else %}
    return mat2x4f(left(0u, row, k), left(0u, row, k + 4u));
    {% endif %}
}

fn terms_of(row: u32, k: u32) -> Terms {
    var terms: Terms;
    @unroll for (var n = 0u; n < RUN / 8u; n++) {
        let eight = eight_left(row, k + 8u * n);
        terms.fours[2u * n] = eight[0];
        terms.fours[2u * n + 1u] = eight[1];
        terms.total += dot(eight[0] + eight[1], vec4(1.0));
    }
    return terms;
}

fn weights_of(column: u32, k: u32) -> Weights {
    let words = get_codes(column * (BLOCKS * BLOCK / PER_WORD) + k / PER_WORD + LANES);
    return Weights(words, scale_at(column * BLOCKS + block_of(k)), zero_of(column, block_of(k)));
}

// The block's zero and scale are applied to the run's sum, and not to each weight. `zero` is for `centred_codes`.
fn sum_of_run(terms: Terms, weights: Weights, zero: u32) -> f32 {
    var sum = 0.0;
    {% if "zeros" in tensors %}
    sum = terms.total * (MIDDLE - weights.zero);
    {% endif %}
    @unroll for (var n = 0u; n < RUN / 4u; n++) {
        let codes = centred_codes(weights.words[4u * n / PER_WORD], 4u * n % PER_WORD, zero);
        @unroll for (var lane = 0u; lane < 4u; lane++) { sum = fma(terms.fours[n][lane], codes[lane], sum); }
    }
    return sum * f32(weights.scale);
}
