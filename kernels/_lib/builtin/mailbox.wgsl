// Lets workgroups pass values to one another within a dispatch, which saves a pass of about 2 µs.
//
// WebGPU has only relaxed atomics, so each word of a letter has a stamp as its lowest bit. The bits that the stamps
// displace travel in one more word. Every launch rewrites every word with the opposite stamp, so nothing is ever
// cleared: a word is new when its stamp differs from the one that the reader's own words had when it started.
struct Delivery { arrived: bool, letter: vec4u }
var<workgroup> new_stamp: u32;
var<private> stamp: u32;

// Neighbouring threads poll BOXES_ABREAST boxes of one sender, so these lie side by side. Senders lie PITCH words apart.
fn mail_slot(sender: u32, box: u32, word: u32) -> u32 {
    return (box / BOXES_ABREAST * SENDERS + sender) * PITCH + word * BOXES_ABREAST + box % BOXES_ABREAST;
}

// Of a box that this workgroup will post to. Call it first, so that the load overlaps the others.
fn read_stamp(thread: u32, sender: u32, box: u32) -> u32 {
    if thread != 0u { return 0u; }
    return load_mailbox(mail_slot(sender, box, 0u));
}

// All threads must call it before anything is posted or peeked at.
fn share_stamp(thread: u32, old: u32) {
    if thread == 0u { new_stamp = ~old & 1u; }
    workgroupBarrier();
    stamp = new_stamp;
}

// Only the first LETTER_LANES lanes travel.
fn post(sender: u32, box: u32, letter: vec4u) {
    var displaced = stamp;
    @unroll for (var lane = 0u; lane < LETTER_LANES; lane++) {
        store_mailbox(mail_slot(sender, box, lane), (letter[lane] & ~1u) | stamp);
        displaced |= (letter[lane] & 1u) << (lane + 1u);
    }
    store_mailbox(mail_slot(sender, box, LETTER_LANES), displaced);
}

// WebGPU does not promise that the sender is running. So a reader peeks at most PATIENCE times, and then works the
// value out itself. Keep that rare code small: the common path has to jump over it.
fn peek(sender: u32, box: u32) -> Delivery {
    let displaced = load_mailbox(mail_slot(sender, box, LETTER_LANES));
    var stale = displaced ^ stamp;
    var letter = vec4u();
    @unroll for (var lane = 0u; lane < LETTER_LANES; lane++) {
        let word = load_mailbox(mail_slot(sender, box, lane));
        stale |= word ^ stamp;
        letter[lane] = (word & ~1u) | ((displaced >> (lane + 1u)) & 1u);
    }
    return Delivery((stale & 1u) == 0u, letter);
}
