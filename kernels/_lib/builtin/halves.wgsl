// WGSL does not say what packing makes of a value beyond float16's range, and SwiftShader turns infinity into NaN.
// An adapter with float16 of its own converts as IEEE 754 does.
fn pack_halves(values: vec2f) -> u32 {
    {% if not gpu.f16 %}
    let bits = bitcast<vec2u>(values);
    let size = bits & vec2(0x7fffffffu);
    // The bits of 65520, the first value that rounds to infinity.
    let beyond = size >= vec2(0x477ff000u);
    if any(beyond) {
        let special = ((bits >> vec2(16u)) & vec2(0x8000u)) | vec2(0x7c00u) | (vec2u(size > vec2(0x7f800000u)) << vec2(9u));
        let marks = special * vec2u(beyond);
        return pack2x16float(select(values, vec2f(), beyond)) | marks.x | (marks.y << 16u);
    }
    {% endif %}
    return pack2x16float(values);
}
