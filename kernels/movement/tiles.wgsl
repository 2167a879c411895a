// Transposes through workgroup memory. A tile is a box of the tensor that has long runs both in the source and in the
// output. A workgroup loads one in the source's order, and stores it in the output's.
{% from "_lib/builtin/places.wgsl" import placing %}
{% include "runs.wgsl" %}
const LOAD_STEPS = (TILE / LOAD + THREADS - 1u) / THREADS;
const STORE_STEPS = (TILE / STORE + THREADS - 1u) / THREADS;
var<workgroup> tile: array<Element, TILE + TILE / PAD_EVERY * PAD>;

{% for name, axes in lookups.items() %}
{{ placing(name, axes) }}
{% endfor %}

// The padding puts what neighbouring threads read into different banks.
fn slot(loaded: u32) -> u32 { return loaded + loaded / PAD_EVERY * PAD; }

// The last tile along an axis may reach past its end.
fn is_in_tensor(group: u32, stored: u32) -> bool {
    var inside = stored < TILE;
    {% for length in ragged %}
    inside &= tile_along{{ loop.index0 }}(group) + stored_along{{ loop.index0 }}(stored) < {{ length }}u;
    {% endfor %}
    return inside;
}

// `loaded` counts a tile's elements in the source's order, and `stored` in the output's.
fn main(group: u32, thread: u32) {
    var runs: array<Loaded, LOAD_STEPS>;
    @unroll for (var step = 0u; step < LOAD_STEPS; step++) {
        let loaded = min(step * THREADS + thread, TILE / LOAD - 1u) * LOAD;
        runs[step] = load_run((tile_in_source(group) + loaded_in_source(loaded)) / LOAD);
    }
    @unroll for (var step = 0u; step < LOAD_STEPS; step++) {
        let loaded = (step * THREADS + thread) * LOAD;
        if TILE % (THREADS * LOAD) == 0u || loaded < TILE {
            @unroll for (var lane = 0u; lane < LOAD; lane++) { tile[slot(loaded) + lane] = runs[step][lane]; }
        }
    }
    workgroupBarrier();
    @unroll for (var step = 0u; step < STORE_STEPS; step++) {
        let stored = (step * THREADS + thread) * STORE;
        if is_in_tensor(group, stored) {
            var run: Stored;
            @unroll for (var lane = 0u; lane < STORE; lane++) {
                if EVEN_LANES {
                    run[lane] = tile[slot(stored_as_loaded(stored)) + lane * LANE_STRIDE];
                } else {
                    run[lane] = tile[slot(stored_as_loaded(stored + lane))];
                }
            }
            store_run((tile_in_sink(group) + stored_in_sink(stored)) / STORE, run);
        }
    }
}
