// A row is the LENGTH elements along the axis, STRIDE apart. CHUNKS workgroups take turns along each row.
// A part is (m, s): some elements' maximum, and their sum of exp(x - m).

const NOTHING = vec2<f32>(-3.4028234e38, 0.0);

var<workgroup> pool: array<vec2<f32>, THREADS>;

fn element(row: u32, position: u32) -> u32 {
    return (row / STRIDE * LENGTH + position) * STRIDE + row % STRIDE;
}

fn merge(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    let top = max(a.x, b.x);
    return vec2(top, a.y * exp(a.x - top) + b.y * exp(b.x - top));
}

fn merge_workgroup(thread: u32, own: vec2<f32>) -> vec2<f32> {
    pool[thread] = own;
    workgroupBarrier();
    for (var left = THREADS; left > 1u; left = (left + 1u) / 2u) {
        if thread < left / 2u {
            pool[thread] = merge(pool[thread], pool[thread + (left + 1u) / 2u]);
        }
        workgroupBarrier();
    }
    return pool[0];
}
