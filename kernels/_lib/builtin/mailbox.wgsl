// Lets workgroups pass values to one another within a dispatch, which saves a pass of about 2 µs.
//
// WebGPU has only relaxed atomics, so a value travels as two words that each hold half of it and a stamp.
// Every launch rewrites every word with the opposite stamp, so nothing is ever cleared: a word is new when
// its stamp differs from the one that the reader's own words had when it started.
const STAMP = 0x10000u;
struct Delivery { arrived: bool, letter: vec4u }
var<workgroup> new_stamp: u32;
var<private> stamp: u32;

// Neighbouring boxes have neighbouring words, so that polling coalesces.
fn mail_slot(sender: u32, box: u32, word: u32) -> u32 { return (sender * 2u * LETTER_LANES + word) * BOXES + box; }

// Of a box that this workgroup will post to. Call it first, so that the load overlaps the others.
fn read_stamp(thread: u32, sender: u32, box: u32) -> u32 {
    if thread != 0u { return 0u; }
    return load_mailbox(mail_slot(sender, box, 0u));
}

// All threads must call it before anything is posted or peeked at.
fn share_stamp(thread: u32, old: u32) {
    if thread == 0u { new_stamp = ~old & STAMP; }
    workgroupBarrier();
    stamp = new_stamp;
}

// Only the first LETTER_LANES lanes travel.
fn post(sender: u32, box: u32, letter: vec4u) {
    @unroll for (var lane = 0u; lane < LETTER_LANES; lane++) {
        store_mailbox(mail_slot(sender, box, 2u * lane), (letter[lane] & 0xffffu) | stamp);
        store_mailbox(mail_slot(sender, box, 2u * lane + 1u), (letter[lane] >> 16u) | stamp);
    }
}

// WebGPU does not promise that the sender is running. So a reader peeks at most PATIENCE times, and then works the
// value out itself. Keep that rare code small: the common path has to jump over it.
fn peek(sender: u32, box: u32) -> Delivery {
    var low = vec4u();
    var high = vec4u();
    @unroll for (var lane = 0u; lane < LETTER_LANES; lane++) {
        low[lane] = load_mailbox(mail_slot(sender, box, 2u * lane)) ^ stamp;
        high[lane] = load_mailbox(mail_slot(sender, box, 2u * lane + 1u)) ^ stamp;
    }
    let words = low | high;
    return Delivery((words.x | words.y | words.z | words.w) < STAMP, low | (high << vec4(16u)));
}
