fn main(group: u32, thread: u32) {
    let i = group * THREADS + thread;
    if i < SIZE {
        y[i] = x[i];
    }
}
