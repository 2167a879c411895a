// Conv's input as a matrix: a column for each output pixel of each image, which holds that pixel's window over each
// channel of one group. Nothing is copied.
struct Slide { length: u32, outputs: u32, taps: u32, stride: u32, dilation: u32, pad: u32 }
// Each axis's digits are taken off `column` and `k` in turn, and put on `at`.
struct Walk { column: u32, k: u32, at: u32, stride: u32, inside: bool }

fn along(walk: Walk, slide: Slide, further: u32) -> Walk {
    let place = (walk.column % slide.outputs + further) * slide.stride + walk.k % slide.taps * slide.dilation - slide.pad;
    let inside = walk.inside & ((place < slide.length) | !PADDED);
    return Walk(walk.column / slide.outputs, walk.k / slide.taps, walk.at + place * walk.stride, walk.stride * slide.length, inside);
}

// Of the pixel that is `further` to the right of a column's.
fn locate(group: u32, column: u32, further: u32, k: u32) -> Walk {
    var walk = Walk(column, k, 0u, 1u, true);
    {% for s in slides | reverse %}
    walk = along(walk, Slide({{ s.length }}, {{ s.outputs }}, {{ s.taps }}, {{ s.stride }}, {{ s.dilation }}, {{ s.pad_before }}), {{ "further" if loop.first else 0 }});
    {% endfor %}
    // What is left is the image, and the channel within the group.
    walk.at += ((walk.column * BATCHES + group) * GROUP_CHANNELS + walk.k) * walk.stride;
    return walk;
}

fn fetch_right(group: u32, column: u32, k: u32) -> Four {
    var at: vec4u;
    var inside: vec4<bool>;
    @unroll for (var lane = 0u; lane < 4u; lane++) {
        let further = select(0u, lane, FOURS_IN_A_ROW);
        let walk = locate(group, column + lane - further, further, k);
        at[lane] = walk.at;
        inside[lane] = walk.inside;
    }
    return select(Four(), get_x(at), inside);
}
