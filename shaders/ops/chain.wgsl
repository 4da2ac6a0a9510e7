// A step of C's `sum += x * y` in a loop that gcc leaves scalar. Some builds do not fuse such a chain.
{% if fuses_chains %}
fn chain_step(sum: f32, x: f32, y: f32) -> f32 { return exact_fma(x, y, sum); }
{% else %}
fn chain_step(sum: f32, x: f32, y: f32) -> f32 { return exact_add(sum, exact_mul(x, y)); }
{% endif %}
