// A workgroup takes TILE_ROWS queries that share a head of keys, and goes through the keys a tile at a time. It keeps
// only each query's greatest score so far, and sums that are scaled to it, so the scores never reach memory.
//
// A vector holds one figure for each of four queries. A team of threads shares THREAD_FOURS of such vectors: for the
// scores each member takes some keys, and for the sums some columns of the values, over a slice of the keys.
{% include "results.wgsl" %}
alias Part = vec4f;
var<private> adding: bool;
fn combine(a: Part, b: Part) -> Part { return select(max(a, b), a + b, adding); }
{% include "_lib/builtin/fold.wgsl" %}

{% for name, each in strides.items() %}
const {{ name }}_STRIDES = vec3u({{ each | join(", ") }});
{% endfor %}
const SHARING = HEADS / KEY_HEADS;
const ROW_TILES = (TOKENS * SHARING + TILE_ROWS - 1u) / TILE_ROWS;
const ROW_FOURS = TILE_ROWS / 4u;
const KEY_FOURS = max(1u, (KEY_SIZE + 3u) / 4u);
const SLICES = TEAM / COLUMN_THREADS;
const WIDE = (VALUE_FOURS + COLUMN_THREADS - 1u) / COLUMN_THREADS;
// Loops over a head or a tile are written out in batches of this many steps.
const KEY_BATCH = min(BATCH, KEY_FOURS);
const VALUE_BATCH = min(2u * BATCH, TILE_KEYS / SLICES);

var<workgroup> queries: array<vec4f, 4u * KEY_FOURS * ROW_FOURS>;
// At the end it carries the slices' sums.
var<workgroup> weights: array<vec4f, THREADS * THREAD_FOURS * max(THREAD_KEYS, 4u)>;

struct Work { batch: u32, key_head: u32, row: u32, total: u32, offset: u32 }
var<private> peaks: array<vec4f, THREAD_FOURS>;
var<private> totals: array<vec4f, THREAD_FOURS>;
// A column for each of four queries, and a row for each of four columns of the values.
var<private> sums: array<mat4x4f, THREAD_FOURS * WIDE>;

fn query_of(work: Work, row: u32) -> vec3u {
    return vec3(work.batch, work.key_head * SHARING + (work.row + row) % SHARING, (work.row + row) / SHARING);
}

// Elements past a head's end are zero.
fn of_head(terms: vec4f, four: u32) -> vec4f {
    if KEY_SIZE == 4u * KEY_FOURS { return terms; }
    return select(vec4f(), terms, four * 4u + LANES < vec4(KEY_SIZE));
}

fn stage_queries(work: Work, thread: u32) {
    @unroll for (var share = 0u; share < (KEY_FOURS * ROW_FOURS + THREADS - 1u) / THREADS; share++) {
        let four = (share * THREADS + thread) / ROW_FOURS;
        let rows = (share * THREADS + thread) % ROW_FOURS;
        if four < KEY_FOURS {
            var block: mat4x4f;
            @unroll for (var n = 0u; n < 4u; n++) {
                block[n] = SCALE * of_head(get_queries(dot(query_of(work, rows * 4u + n), QUERY_STRIDES) + four * 4u + LANES), four);
            }
            block = transpose(block);
            @unroll for (var n = 0u; n < 4u; n++) { queries[(four * 4u + n) * ROW_FOURS + rows] = block[n]; }
        }
    }
}

// Unseen keys are read in place of the last one, since what lies beyond it may be NaN.
fn place_of(work: Work, key: u32, strides: vec3u) -> u32 {
    return dot(vec3(work.batch, work.key_head, min(key, work.total - 1u)), strides);
}

fn finished_scores(work: Work, rows: u32, key: u32, products: vec4f) -> vec4f {
    var scores = products;
    {% if SOFTCAP %}
    // Some drivers' tanh overflows.
    scores = SOFTCAP * tanh(clamp(scores / SOFTCAP, vec4(-15.0), vec4(15.0)));
    {% endif %}
    @unroll for (var n = 0u; n < 4u; n++) {
        let query = query_of(work, rows * 4u + n);
        let place = work.offset + query.z;
        // With `&&`, the branches of all these tests take SwiftShader minutes to compile.
        var seen = (key < work.total) & (key <= place + AFTER) & (key + BEFORE >= place);
        {% if "mask" in tensors and tensors.mask.scalar == "f32" %}
        let bias = one_mask(dot(query, MASK_STRIDES) + key);
        seen &= bitcast<u32>(bias) != 0xff800000u;
        scores[n] += bias;
        {% elif "mask" in tensors %}
        seen &= one_mask(dot(query, MASK_STRIDES) + key) != 0u;
        {% endif %}
        scores[n] = select(HIDDEN, max(scores[n], LOWEST), seen);
    }
    return scores;
}

// Scores a tile of keys, scales what was summed so far to the new peaks, and stages the tile's weights.
fn weigh_tile(work: Work, first: u32, thread: u32) {
    let own = thread % TEAM_STRIDE;
    let key = first + thread / TEAM_STRIDE;
    var scores: array<vec4f, THREAD_FOURS * THREAD_KEYS>;
    for (var batch = 0u; batch < KEY_FOURS; batch += KEY_BATCH) {
        @unroll for (var step = 0u; step < KEY_BATCH; step++) {
            let four = batch + step;
            if KEY_FOURS % KEY_BATCH == 0u || four < KEY_FOURS {
                var terms: array<vec4f, THREAD_KEYS>;
                @unroll for (var k = 0u; k < THREAD_KEYS; k++) {
                    terms[k] = of_head(get_keys(place_of(work, key + k * TEAM, KEY_STRIDES) + four * 4u + LANES), four);
                }
                @unroll for (var n = 0u; n < 4u * THREAD_FOURS; n++) {
                    let rows = queries[(four % KEY_FOURS * 4u + n % 4u) * ROW_FOURS + n / 4u * TEAM_STRIDE + own];
                    @unroll for (var k = 0u; k < THREAD_KEYS; k++) { scores[n / 4u * THREAD_KEYS + k] += rows * terms[k][n % 4u]; }
                }
            }
        }
    }
    // The tile before has been summed.
    workgroupBarrier();
    @unroll for (var r = 0u; r < THREAD_FOURS; r++) {
        var peak = peaks[r];
        @unroll for (var k = 0u; k < THREAD_KEYS; k++) {
            scores[r * THREAD_KEYS + k] = finished_scores(work, r * TEAM_STRIDE + own, key + k * TEAM, scores[r * THREAD_KEYS + k]);
            peak = max(peak, scores[r * THREAD_KEYS + k]);
        }
        peak = fold_team(peak, thread);
        let shrink = weight_of(peaks[r], peak);
        peaks[r] = peak;
        totals[r] *= shrink;
        @unroll for (var n = 0u; n < 4u * WIDE; n++) { sums[r * WIDE + n / 4u][n % 4u] *= shrink[n % 4u]; }
        @unroll for (var k = 0u; k < THREAD_KEYS; k++) {
            let weight = weight_of(scores[r * THREAD_KEYS + k], peak);
            totals[r] += weight;
            weights[(r * THREAD_KEYS + k) * THREADS + thread] = weight;
        }
    }
    workgroupBarrier();
}

fn weight_of(scores: vec4f, peak: vec4f) -> vec4f { return exp(max(scores - peak, vec4(-200.0))); }

fn sum_tile(work: Work, first: u32, thread: u32) {
    let member = thread / TEAM_STRIDE;
    for (var batch = 0u; batch < TILE_KEYS / SLICES; batch += VALUE_BATCH) {
        @unroll for (var step = 0u; step < VALUE_BATCH; step++) {
            let key = (batch + step) % (TILE_KEYS / SLICES) * SLICES + member / COLUMN_THREADS;
            @unroll for (var w = 0u; w < WIDE; w++) {
                let values = get_values(place_of(work, first + key, VALUE_STRIDES) + (w * COLUMN_THREADS + member % COLUMN_THREADS) * 4u + LANES);
                @unroll for (var r = 0u; r < THREAD_FOURS; r++) {
                    let weight = weights[r * THREAD_KEYS * THREADS + key * TEAM_STRIDE + thread % TEAM_STRIDE];
                    @unroll for (var n = 0u; n < 4u; n++) { sums[r * WIDE + w][n] += weight[n] * values; }
                }
            }
        }
    }
}

// The first slice's threads get the sums of all.
fn over_slices(own: mat4x4f, thread: u32) -> mat4x4f {
    var whole = own;
    {% if TEAM > COLUMN_THREADS %}
    workgroupBarrier();
    @unroll for (var n = 0u; n < 4u; n++) { weights[n * THREADS + thread] = own[n]; }
    workgroupBarrier();
    if thread < THREADS / SLICES {
        for (var slice = 1u; slice < SLICES; slice++) {
            @unroll for (var n = 0u; n < 4u; n++) { whole[n] += weights[n * THREADS + slice * (THREADS / SLICES) + thread]; }
        }
    }
    {% endif %}
    return whole;
}

fn main(group: u32, any_thread: u32) {
    let thread = team_thread(any_thread) % THREADS;
    let plane = group % (BATCHES * KEY_HEADS);
    let part = group / (BATCHES * KEY_HEADS) % PARTS;
    // The last queries see the most keys, so they start first.
    let row = (ROW_TILES - 1u - group / (BATCHES * KEY_HEADS * PARTS)) * TILE_ROWS;
    var work = Work(plane / KEY_HEADS, plane % KEY_HEADS, row, TOTAL, OFFSET);
    {% if "lengths" in tensors %}
    let length = one_lengths(work.batch) + 1u;
    work.total = min(length, TOTAL);
    work.offset = max(length, TOKENS) - TOKENS;
    {% endif %}
    let start = max(part * PART_KEYS, max(work.offset + row / SHARING, BEFORE) - BEFORE);
    let end = min(min((part + 1u) * PART_KEYS, work.total), work.offset + (row + TILE_ROWS - 1u) / SHARING + AFTER + 1u);
    stage_queries(work, thread);
    @unroll for (var r = 0u; r < THREAD_FOURS; r++) { peaks[r] = vec4(LOWEST); }
    workgroupBarrier();
    for (var first = start / TILE_KEYS * TILE_KEYS; first < end; first += TILE_KEYS) {
        weigh_tile(work, first, thread);
        sum_tile(work, first, thread);
    }
    adding = true;
    @unroll for (var r = 0u; r < THREAD_FOURS; r++) {
        let total = fold_team(totals[r], thread);
        @unroll for (var w = 0u; w < WIDE; w++) {
            let whole = over_slices(sums[r * WIDE + w], thread);
            @unroll for (var n = 0u; n < 4u; n++) {
                let query = query_of(work, (r * TEAM_STRIDE + thread % TEAM_STRIDE) * 4u + n);
                if thread < THREADS / SLICES { deliver(part, query, w * COLUMN_THREADS + thread / TEAM_STRIDE, whole[n], peaks[r][n], total[n]); }
            }
        }
    }
}
