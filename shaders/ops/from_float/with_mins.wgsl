// make_qkx2_quants: a scale and a minimum for each part. After codes that cover the part evenly, it tries slightly
// wider and narrower steps, fits a line to each set of codes by weighted least squares, and keeps the least error.
// The type defines TOP, its highest code; FIRST_TRY and TRIES; and whether errors are SQUARED.
{{ use("ops/from_float/parts") }}

var<private> mins: array<f32, PARTS>;
var<private> weights: array<f32, PART>;
var<private> trial: array<i32, PART>;

// The scale and the intercept, which is never above zero; and 0 for z if there is no such line.
fn fitted_line(first: u32, weight_sum: f32, x_sum: f32) -> vec3f {
    var code_sum = 0.0;
    var square_sum = 0.0;
    var cross_sum = 0.0;
    for (var i = 0u; i < no_unroll(PART); i++) {
        let weighted = exact_mul(weights[i], from_int(trial[i]));
        code_sum = exact_add(code_sum, weighted);
        square_sum = exact_add(square_sum, exact_mul(weighted, from_int(trial[i])));
        cross_sum = exact_add(cross_sum, exact_mul(weighted, x[first + i]));
    }
    let determinant = exact_sub(exact_mul(weight_sum, square_sum), exact_mul(code_sum, code_sum));
    var scale = exact_div(exact_sub(exact_mul(weight_sum, cross_sum), exact_mul(x_sum, code_sum)), determinant);
    var intercept = exact_div(exact_sub(exact_mul(square_sum, x_sum), exact_mul(code_sum, cross_sum)), determinant);
    if (greater(intercept, 0.0)) {
        intercept = 0.0;
        scale = exact_div(cross_sum, square_sum);
    }
    return vec3f(scale, intercept, select(0.0, 1.0, greater(determinant, 0.0)));
}

fn weighted_error(first: u32, line: vec3f) -> f32 {
    var sum = 0.0;
    for (var i = 0u; i < no_unroll(PART); i++) {
        let error = exact_sub(exact_add(exact_mul(line.x, from_int(trial[i])), line.y), x[first + i]);
        sum = exact_add(sum, exact_mul(weights[i], select(absolute(error), exact_mul(error, error), SQUARED)));
    }
    return sum;
}

// An element's weight is its magnitude, plus the part's root mean square where errors are squared.
fn fit_part(part: u32) {
    let first = part * PART;
    var squares = 0.0;
    for (var i = 0u; i < no_unroll(PART) && SQUARED; i++) {
        squares = exact_add(squares, exact_mul(x[first + i], x[first + i]));
    }
    let typical = exact_sqrt(exact_div(squares, f32(PART)));
    var low = x[first];
    var high = low;
    var weight_sum = from_bits(SIGN);  // -0 leaves whatever is added to it as it is
    var x_sum = weight_sum;
    for (var i = 0u; i < no_unroll(PART); i++) {
        weights[i] = exact_add(typical, absolute(x[first + i]));
        low = x86_min(x[first + i], low);
        high = x86_max(x[first + i], high);
        weight_sum = exact_add(weight_sum, weights[i]);
        x_sum = exact_add(x_sum, exact_mul(weights[i], x[first + i]));
    }
    low = x86_min(0.0, low);

    var least = 0.0;
    let rounds = select(TRIES + 1, 0, equal(high, low));
    for (var attempt = 0; attempt < rounds; attempt++) {
        let stretch = select(exact_add(FIRST_TRY, exact_mul(0.1, from_int(attempt - 1))), 0.0, attempt == 0);
        let factor = exact_div(exact_add(stretch, f32(TOP)), exact_sub(high, low));
        for (var i = 0u; i < no_unroll(PART); i++) {
            trial[i] = clamp(nearest_by_adding(exact_mul(factor, exact_sub(x[first + i], low))), 0, TOP);
        }
        let line = select(fitted_line(first, weight_sum, x_sum), vec3f(exact_div(1.0, factor), low, 1.0), attempt == 0);
        let error = weighted_error(first, line);
        if (attempt == 0 || (magnitude(line.z) != 0u && greater(least, error))) {
            least = error;
            scales[part] = line.x;
            low = line.y;
            for (var i = 0u; i < no_unroll(PART); i++) {
                codes[first + i] = trial[i];
            }
        }
    }
    mins[part] = negate(low);
}

// Fits every part. Gives the largest scale and the largest minimum, which are at least zero.
fn fit_parts() -> vec2f {
    var largest = vec2f();
    for (var part = 0u; part < PARTS; part++) {
        fit_part(part);
        largest = vec2f(x86_max(scales[part], largest.x), x86_max(mins[part], largest.y));
    }
    return largest;
}

// Stores d and dmin as f16, so that the largest scale and minimum become `top`, and gives them as stored.
fn put_block_scales(byte: u32, largest: vec2f, top: f32) -> vec2f {
    let halves = to_half(exact_div(largest.x, top)) | (to_half(exact_div(largest.y, top)) << 16u);
    put_bits(byte, 0u, halves);
    return vec2f(from_half(halves), from_half(halves >> 16u));
}

// The low byte of a scale or a minimum as a multiple of d or dmin.
fn quantized_scale(value: f32, largest: f32, top: f32) -> u32 {
    let nearest = nearest_by_adding(exact_mul(exact_div(top, largest), value));
    return select(bitcast<u32>(nearest) & 0xffu, 0u, magnitude(largest) == 0u);
}

fn recode_with_scales(part: u32, d_dmin: vec2f, scale: u32, minimum: u32) {
    recode(part, exact_mul(d_dmin.x, from_int(i32(scale))), exact_mul(d_dmin.y, from_int(i32(minimum))), 0, TOP);
}
