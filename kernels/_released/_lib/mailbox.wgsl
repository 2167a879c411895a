{# Lets workgroups pass values to one another within a dispatch, which saves a pass of about 2 µs.

   WebGPU has only relaxed atomics, so a value travels as two words that each hold half of it and a stamp.
   Every launch rewrites every word with the opposite stamp, so nothing is ever cleared: a word is new when
   its stamp differs from the one that the reader's own words had when it started.

   WebGPU does not promise that a sender is running, so `collect` gives up after PATIENCE polls. #}
{% from "_lib/cells.wgsl" import vector %}

{% macro mailbox(lines, lanes) %}
alias Letter = {{ vector("u32", lanes) }};
struct Delivery { arrived: bool, letter: Letter }
var<workgroup> new_stamp: u32;

// Neighbouring lines are neighbouring words, so that polling coalesces.
fn mail_slot(sender: u32, line: u32, word: u32) -> u32 {
    return (sender * {{ 2 * lanes }}u + word) * {{ lines }}u + line;
}

// Call this first, so that the load overlaps the others.
fn read_stamp(thread: u32, sender: u32, line: u32) -> u32 {
    if thread != 0u { return 0u; }
    return load_mailbox(mail_slot(sender, line, 0u));
}

// A barrier must follow before anything is posted or collected.
fn share_stamp(thread: u32, old: u32) {
    if thread == 0u { new_stamp = ~old & 0x10000u; }
}

fn post(sender: u32, line: u32, letter: Letter) {
    {% for lane in range(lanes) %}
    {% set value = "letter[%d]" % lane if lanes > 1 else "letter" %}
    store_mailbox(mail_slot(sender, line, {{ 2 * lane }}u), ({{ value }} & 0xffffu) | new_stamp);
    store_mailbox(mail_slot(sender, line, {{ 2 * lane + 1 }}u), ({{ value }} >> 16u) | new_stamp);
    {% endfor %}
}

fn collect(sender: u32, line: u32) -> Delivery {
    let stamp = new_stamp;
    for (var polls = PATIENCE; polls > 0u; polls--) {
        {% for word in range(2 * lanes) %}
        let word{{ word }} = load_mailbox(mail_slot(sender, line, {{ word }}u)) ^ stamp;
        {% endfor %}
        if (0u{% for word in range(2 * lanes) %} | word{{ word }}{% endfor %}) < 0x10000u {
            return Delivery(true, Letter(
                {% for lane in range(lanes) %}
                word{{ 2 * lane }} | (word{{ 2 * lane + 1 }} << 16u),
                {% endfor %}
            ));
        }
    }
    return Delivery(false, Letter());
}
{% endmacro %}
