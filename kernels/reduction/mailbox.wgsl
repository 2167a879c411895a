// Lets workgroups pass values to one another within a dispatch, which saves a pass of about 2 µs.
//
// WebGPU has only relaxed atomics, so a value travels as two words that each hold half of it and a stamp.
// Every launch rewrites every word with the opposite stamp, so nothing is ever cleared: a word is new when
// its stamp differs from the one that the reader's own words had when it started.
const STAMP = 0x10000u;
const LETTER_LANES = select(1u, 4u, COLUMNS);
struct Delivery { arrived: bool, letter: Terms }
var<workgroup> new_stamp: u32;

// Neighbouring teams have neighbouring words, so that polling coalesces.
fn mail_slot(sender: u32, word: u32) -> u32 { return (sender * 2u * LETTER_LANES + word) * TEAMS + seat.team; }

// Call this first, so that the load overlaps the others.
fn read_stamp(sender: u32) -> u32 {
    if seat.thread != 0u { return 0u; }
    return load_mailbox(mail_slot(sender, 0u));
}

// All threads must call it before anything is posted or collected.
fn share_stamp(old: u32) {
    if seat.thread == 0u { new_stamp = ~old & STAMP; }
    workgroupBarrier();
}

fn post(sender: u32, letter: Terms) {
    let bits = bitcast<vec4u>(letter);
    for (var lane = 0u; lane < LETTER_LANES; lane++) {
        store_mailbox(mail_slot(sender, 2u * lane), (bits[lane] & 0xffffu) | new_stamp);
        store_mailbox(mail_slot(sender, 2u * lane + 1u), (bits[lane] >> 16u) | new_stamp);
    }
}

// WebGPU does not promise that the sender is running, so this gives up after PATIENCE polls.
fn collect(sender: u32) -> Delivery {
    let stamp = new_stamp;
    for (var polls = PATIENCE; polls > 0u; polls--) {
        var low = vec4u();
        var high = vec4u();
        for (var lane = 0u; lane < LETTER_LANES; lane++) {
            low[lane] = load_mailbox(mail_slot(sender, 2u * lane)) ^ stamp;
            high[lane] = load_mailbox(mail_slot(sender, 2u * lane + 1u)) ^ stamp;
        }
        if all((low | high) < vec4(STAMP)) {
            return Delivery(true, Terms(as_part(bitcast<Terms>(low | (high << vec4(16u))))));
        }
    }
    return Delivery();
}
