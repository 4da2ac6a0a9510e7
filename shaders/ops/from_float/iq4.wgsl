// quantize_row_iq4_nl_impl without importances: codes are the nearest of 16 uneven levels,
// and a part's scale is a least-squares fit in which x has the weight x^2.
{{ use("ops/from_float/parts") }}
const PART = 32u;

var<private> levels = array({{ out_kind.table.levels | join(", ") }});

// Half-way goes up, and a NaN takes the highest.
fn nearest_level(value: f32) -> i32 {
    var code = 0;
    for (var step = 8; step > 0; step /= 2) {
        let between = fast_mul(0.5, from_int(levels[code + step - 1] + levels[code + step]));
        code += select(step, 0, greater(between, value));
    }
    return code;
}

fn code_with(part: u32, factor: f32) {
    for (var i = part * PART; i < (part + 1u) * no_unroll(PART); i++) {
        codes[i] = nearest_level(exact_mul(factor, x[i]));
    }
}

// Without a search, the largest element is put at the lowest level.
// With one, it is put at minus that, and then at each integer within 7 of the lowest level.
fn fit_part(part: u32, search: bool) {
    let extreme = signed_max(part * PART, PART);
    var gain = 0.0;
    let attempts = select(select(1, 16, search), 0, greater(NEGLIGIBLE, absolute(extreme)));
    for (var attempt = 0; attempt < attempts; attempt++) {
        let guess = exact_div(1.0, exact_div(select(extreme, negate(extreme), search), from_int(levels[0])));
        code_with(part, select(exact_div(from_int(attempt - 8 + levels[0]), extreme), guess, attempt == 0));
        var cross = 0.0;
        var squares = 0.0;
        for (var i = part * PART; i < (part + 1u) * no_unroll(PART); i++) {
            let level = from_int(levels[codes[i]]);
            let weighted = product3(x[i], x[i], level);
            cross = exact_add(cross, exact_mul(weighted, x[i]));
            squares = exact_add(squares, exact_mul(weighted, level));
        }
        if (attempt == 0 || (greater(squares, 0.0) && greater(exact_mul(cross, cross), exact_mul(gain, squares)))) {
            scales[part] = select(0.0, exact_div(cross, squares), greater(squares, 0.0));
            gain = exact_mul(scales[part], cross);
        }
    }
}
