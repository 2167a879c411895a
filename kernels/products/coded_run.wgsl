// Loads are dear beside the arithmetic, so float16 terms come eight at a time.
fn eight_left(row: u32, k: u32) -> mat2x4f {
    {% if "eights" in tensors %}
    let words = select(vec4u(), get_eights((row * DEPTH + k) / 2u + LANES), PARTS * TURNS * STEP == DEPTH || k < DEPTH);
    return mat2x4f(vec4(unpack2x16float(words.x), unpack2x16float(words.y)), vec4(unpack2x16float(words.z), unpack2x16float(words.w)));
    {% else %}
    return mat2x4f(left(0u, row, k), left(0u, row, k + 4u));
    {% endif %}
}

// Adds a run of MatMulNBits' terms, which lie in one block, to each of a thread's sums. The block's zero and scale
// are applied to the run's sum, and not to each weight.
fn add_run(batch: u32, row: u32, column: u32, k: u32) {
    var rows: array<array<Four, RUN / 4u>, THREAD_ROWS>;
    var totals: array<f32, THREAD_ROWS>;
    @unroll for (var m = 0u; m < THREAD_ROWS; m++) {
        @unroll for (var n = 0u; n < RUN / 8u; n++) {
            let terms = eight_left(row + m, k + 8u * n);
            rows[m][2u * n] = terms[0];
            rows[m][2u * n + 1u] = terms[1];
            totals[m] += dot(terms[0] + terms[1], vec4(1.0));
        }
    }
    let block = block_of(k);
    @unroll for (var c = 0u; c < THREAD_COLUMNS; c++) {
        let words = get_codes((column + c) * (BLOCKS * BLOCK / PER_WORD) + k / PER_WORD + LANES);
        let scale = one_scales((column + c) * BLOCKS + block);
        @unroll for (var m = 0u; m < THREAD_ROWS; m++) {
            var sum = 0.0;
            {% if "zeros" in tensors %}
            sum = totals[m] * (MIDDLE - zero_of(column + c, block));
            {% endif %}
            @unroll for (var n = 0u; n < RUN / 4u; n++) {
                let codes = centred_codes(words[4u * n / PER_WORD], 4u * n % PER_WORD);
                @unroll for (var lane = 0u; lane < 4u; lane++) { sum = fma(rows[m][n][lane], codes[lane], sum); }
            }
            sums[m * WIDE + c / 4u][c % 4u] += sum * scale;
        }
    }
}
