// One step of a float product's chain.
{% if step == "half" %}
fn exact_step(x: f32, v: f32, sum: f32) -> f32 { return round_to_half(exact_fma(x, v, sum)); }
{% elif step == "unfused" %}
fn exact_step(x: f32, v: f32, sum: f32) -> f32 { return exact_add(sum, exact_mul(x, v)); }
{% else %}
fn exact_step(x: f32, v: f32, sum: f32) -> f32 { return exact_fma(x, v, sum); }
{% endif %}
