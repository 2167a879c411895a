// Keeps the card busy for TURNS dependent steps, with one thread's worth of heat and no memory traffic.
fn main(group: u32, thread: u32) {
    var state = sink[0];
    for (var turn = 0u; turn < TURNS; turn++) {
        state = (state ^ (state >> 7u)) * 0x9e3779b1u + turn;
    }
    sink[0] = state;
}
