// Any pool: a thread visits each tap of one output's window. Only the first lane of its vectors is used.
{% include "_lib/builtin/tensors.wgsl" %}
{% include "states.wgsl" %}
// A tap counts for a mean if it is within `counted` of the place that is `counted_pad` before the axis.
struct Slide { length: u32, outputs: u32, taps: u32, stride: u32, dilation: u32, pad: u32, counted_pad: u32, counted: u32 }

// Each axis's digits are taken off `output` and `tap` in turn, and put on `at`.
struct Walk { output: u32, tap: u32, at: u32, stride: u32, transposed: u32, inside: bool, counts: bool }

fn along(walk: Walk, slide: Slide) -> Walk {
    let place = walk.output % slide.outputs * slide.stride + walk.tap % slide.taps * slide.dilation - slide.pad;
    return Walk(
        walk.output / slide.outputs,
        walk.tap / slide.taps,
        walk.at + place * walk.stride,
        walk.stride * slide.length,
        walk.transposed * slide.length + place,
        walk.inside && place < slide.length,
        walk.counts && place + slide.counted_pad < slide.counted,
    );
}

fn locate(output: u32, tap: u32) -> Walk {
    var walk = Walk(output, tap, 0u, 1u, 0u, true, true);
    {% for slide in slides | reverse %}
    walk = along(walk, Slide({{ slide.values() | join(", ") }}));
    {% endfor %}
    // What is left of the output's index is its plane.
    walk.at += walk.output * walk.stride;
    walk.transposed += walk.output * walk.stride;
    return walk;
}

fn main(group: u32, thread: u32) {
    let output = group * THREADS + thread;
    if output >= OUTPUTS { return; }
    var state = nothing();
    var count = 0u;
    var found = false;
    for (var tap = 0u; tap < TAPS; tap++) {
        let walk = locate(output, tap);
        let terms = enter(vec4(one_x(select(0u, walk.at, walk.inside))));
        state = merged(state, state_of(Elements(terms, vec4(tap), vec4(walk.inside))));
        count += u32(walk.counts);
        found = found || walk.inside;
    }
    let wanted = vec4(true, vec3(false));
    // A window that lies wholly in the padding gives zero.
    put_y(vec4(output), select(Terms(), leave(state[0], vec4(count)), found), wanted);
    {% if RANKED %}
    let winner = locate(output, winners(state).x);
    put_indices(vec4(output), vec4(select(0u, select(winner.at, winner.transposed, COLUMN_MAJOR), found)), wanted);
    {% endif %}
}
