// ln(2) in two parts. The first is short, so that its product with an exponent is exact.
{{ use("arith/wide") }}

fn ln2_high() -> Wide { return {{ doubles.double("0x1.62e42fefa0000p-1") }}; }
fn ln2_low() -> Wide { return {{ doubles.double("0x1.cf79abc9e3b3ap-40") }}; }
