// MatMulNBits' weights: each is (code - zero) * scale, with a zero and a scale for every BLOCK terms of a column.
const PER_WORD = 32u / BITS;
const CODE_MASK = (1u << BITS) - 1u;
const MIDDLE = f32(1u << (BITS - 1u));

fn block_of(k: u32) -> u32 { return min(k / BLOCK, BLOCKS - 1u); }

fn zero_of(column: u32, block: u32) -> f32 {
    {% if "zeros" not in tensors %}
    return MIDDLE;
    {% elif PACKED_ZEROS %}
    // Each column's start on a byte.
    let bit = column * ((BLOCKS * BITS + 7u) / 8u * 8u) + block * BITS;
    return f32((one_zeros(bit / 32u) >> (bit % 32u)) & CODE_MASK);
    {% else %}
    return one_zeros(column * BLOCKS + block);
    {% endif %}
}

// Four codes less MIDDLE, from the nth of a word. Converting an integer is slow, so each is masked where it lies
// into a float whose exponent makes that bit worth 1. If `zero` is one that the compiler cannot know, the exponents
// stay in registers, and NVIDIA masks and sets them in one instruction.
fn centred_codes(word: u32, n: u32, zero: u32) -> vec4f {
    let shifts = (n + LANES) * BITS % 16u;
    let halves = select(vec4(word), vec4(word >> 16u), (n + LANES) * BITS >= vec4(16u));
    let powers = (150u - shifts) << vec4(23u);
    return bitcast<vec4f>((halves & (vec4(CODE_MASK) << shifts)) | (powers + zero)) - (bitcast<vec4f>(powers) + MIDDLE);
}

fn fetch_right(batch: u32, column: u32, k: u32) -> Four {
    let word = one_codes((column * BLOCKS * BLOCK + k) / PER_WORD) >> (k % PER_WORD * BITS);
    let block = block_of(k);
    return (centred_codes(word, 0u, 0u) + (MIDDLE - zero_of(column, block))) * one_scales(column * BLOCKS + block);
}
