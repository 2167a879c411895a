// Moves each BLOCK x BLOCK block of the input to the same position of BLOCK * BLOCK output planes.
//
// A thread takes STORE neighbouring blocks, and from each LOADS vectors of LOAD elements. It transposes them in
// registers, and stores one vector to each of its planes. ALONG neighbouring threads work on the same planes,
// so that their stores coalesce; the next ALONG take the following planes of the same blocks.
{% include "runs.wgsl" %}

// Of one of a column's STORE blocks.
fn block_start(column: u32, block: u32) -> u32 {
    // Blocks that share a row share a lookup.
    let beside = select(0u, block, BLOCKS_PER_ROW % STORE == 0u);
    let position = column * STORE + (block - beside);
    return position / BLOCKS_PER_ROW * (BLOCK * WIDTH) + position % BLOCKS_PER_ROW * BLOCK + beside * BLOCK;
}

fn within_block(plane: u32) -> u32 {
    if BLOCKS_PER_ROW == 1u { return plane; }
    return plane / BLOCK * WIDTH + plane % BLOCK;
}

fn main(group: u32, thread: u32) {
    let id = group * THREADS + thread;
    let first_plane = id / ALONG % SHARES * (LOADS * LOAD);
    let column = id / (ALONG * SHARES) * ALONG + id % ALONG;
    if column >= COLUMNS { return; }

    var planes: array<Stored, LOADS * LOAD>;
    @unroll for (var block = 0u; block < STORE; block++) {
        @unroll for (var part = 0u; part < LOADS; part++) {
            var run = load_run((block_start(column, block) + within_block(first_plane + part * LOAD)) / LOAD);
            @unroll for (var lane = 0u; lane < LOAD; lane++) { planes[part * LOAD + lane][block] = run[lane]; }
        }
    }

    let image = column / PLANE_COLUMNS;
    let first = (image * (BLOCK * BLOCK) + first_plane) * PLANE_COLUMNS + column % PLANE_COLUMNS;
    @unroll for (var plane = 0u; plane < LOADS * LOAD; plane++) { store_run(first + plane * PLANE_COLUMNS, planes[plane]); }
}
