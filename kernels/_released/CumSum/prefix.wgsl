// The sum of everything before a thread's cells, within its workgroup.
//
// A line has SLOTS values in order: first, if there is a carry to gather, each thread's share of it, and then
// each thread's own total. They are scanned in rakes of RAKE by one thread each, and then the rakes' totals are.
{% set rakes = SLOTS // RAKE %}
// One spare slot after each rake keeps the raking threads on different memory banks.
var<workgroup> slots: array<Sum, {{ (SLOTS + rakes) * ACROSS }}>;

fn slot_at(across: u32, padded: u32) -> u32 {
    return {{ "across * %du + padded" % (SLOTS + rakes) if WIDTH == 1 else "padded * ACROSS + across" }};
}

fn slot_of(across: u32, slot: u32) -> u32 { return slot_at(across, slot + slot / RAKE); }

// The spare slot holds the rake's total, and later the total of the rakes before it.
fn rake_slot(across: u32, rake: u32) -> u32 { return slot_at(across, rake * (RAKE + 1u) + RAKE); }

{% macro scan_in_place(count, slot) %}
        {% for n in range(count) %}
        let value{{ n }} = slots[{{ slot % n }}];
        {% endfor %}
        var running = Sum();
        {% for n in range(count) %}
        slots[{{ slot % n }}] = running;
        running += value{{ n }};
        {% endfor %}
{% endmacro %}

fn sum_before(place: Place, carried: Sum, own: Sum) -> Sum {
    let slot = SLOTS - DOWN + place.member;
    {% if SLOTS > DOWN %}
    slots[slot_of(place.across, place.member)] = carried;
    {% endif %}
    slots[slot_of(place.across, slot)] = own;
    workgroupBarrier();
    if place.member < {{ rakes }}u {
{{ scan_in_place(RAKE, "slot_at(place.across, place.member * (RAKE + 1u) + %du)") }}
        slots[rake_slot(place.across, place.member)] = running;
    }
    workgroupBarrier();
    var before = slots[slot_of(place.across, slot)];
    {% if rakes > 1 %}
    if place.member == 0u {
{{ scan_in_place(rakes, "rake_slot(place.across, %du)") }}
    }
    workgroupBarrier();
    before += slots[rake_slot(place.across, slot / RAKE)];
    {% endif %}
    return before{{ " + carried" if SLOTS == DOWN }};
}
