// Where four neighbouring elements lie in a tensor that is seen as rows.
struct Cells { rows: vec4u, columns: vec4u }

// `first` is a multiple of four, so the elements lie in two rows at most, unless each is a row of its own.
fn cells(first: u32, width: u32) -> Cells {
    if width == 1u { return Cells(first + LANES, vec4(0u)); }
    let row = vec4(first / width);
    let columns = first % width + LANES;
    if width % 4u == 0u { return Cells(row, columns); }
    let wraps = columns >= vec4(width);
    return Cells(row + vec4u(wraps), select(columns, columns - width, wraps));
}
