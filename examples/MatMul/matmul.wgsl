// A workgroup makes one TILE x TILE piece of y, and each of its threads BLOCK x BLOCK elements of that, SIDE apart.
// It walks along K in slabs DEPTH deep, which it first copies to workgroup memory. Sums are float32.

const SIDE = TILE / BLOCK;
const ACROSS = (N + TILE - 1u) / TILE;
const DOWN = (M + TILE - 1u) / TILE;

var<workgroup> slab_a: array<f32, TILE * DEPTH>;
var<workgroup> slab_b: array<f32, DEPTH * TILE>;

// Past a matrix's edge lie zeros.
fn a_at(batch: u32, row: u32, k: u32) -> f32 {
    if row >= M || k >= K { return 0.0; }
    return f32(load_a((batch * M + row) * K + k));
}

fn b_at(batch: u32, k: u32, column: u32) -> f32 {
    if k >= K || column >= N { return 0.0; }
    return f32(load_b((batch * K + k) * N + column));
}

fn put(batch: u32, row: u32, column: u32, sum: f32) {
    if row < M && column < N { store_y((batch * M + row) * N + column, {{ T }}(sum)); }
}

fn main(group: u32, thread: u32) {
    let batch = group / (DOWN * ACROSS);
    let top = group / ACROSS % DOWN * TILE;
    let left = group % ACROSS * TILE;
    let row = thread / SIDE;
    let column = thread % SIDE;

    // The template unrolls the loops over a block, which keeps its sums in registers.
    var sums = array<f32, BLOCK * BLOCK>();
    for (var start = 0u; start < K; start += DEPTH) {
        for (var i = thread; i < TILE * DEPTH; i += THREADS) {
            slab_a[i] = a_at(batch, top + i / DEPTH, start + i % DEPTH);
            slab_b[i] = b_at(batch, start + i / TILE, left + i % TILE);
        }
        workgroupBarrier();
        for (var k = 0u; k < DEPTH; k++) {
            {% for i in range(BLOCK) %}
            let a{{ i }} = slab_a[(row + {{ i }} * SIDE) * DEPTH + k];
            let b{{ i }} = slab_b[k * TILE + column + {{ i }} * SIDE];
            {% endfor %}
            {% for i in range(BLOCK * BLOCK) %}
            sums[{{ i }}] += a{{ i // BLOCK }} * b{{ i % BLOCK }};
            {% endfor %}
        }
        workgroupBarrier();
    }
    {% for i in range(BLOCK * BLOCK) %}
    put(batch, top + row + {{ i // BLOCK }} * SIDE, left + column + {{ i % BLOCK }} * SIDE, sums[{{ i }}]);
    {% endfor %}
}
