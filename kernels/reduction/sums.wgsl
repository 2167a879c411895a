// The sum or the MEAN of a set.
alias Term = {{ scalar }};
alias Terms = vec4<Term>;
const REPEATS_ARE_HARMLESS = false;

fn enter(values: Terms) -> Terms { return values; }

fn leave(sums: Terms, count: vec4u) -> Terms {
    if MEAN { return sums / Terms(max(count, vec4(1u))); }
    return sums;
}

fn neutral() -> Terms { return Terms(); }

fn merge(a: Terms, b: Terms) -> Terms { return a + b; }
