// The checksums of shaders/sweep.wgsl, from the host's libm. sweep_libm.py builds it for each function,
// with STATEMENT defined to set `first`, and perhaps `second`, from `x` and `y`.
#define _GNU_SOURCE
#include <math.h>
#include <stdint.h>

typedef union {
    uint32_t bits;
    float value;
} Float;

static uint32_t scramble(uint32_t bits) {
    uint32_t product = (bits ^ (bits >> 16)) * 0x9e3779b1u;
    return (product ^ (product >> 15)) * 0x85ebca6bu;
}

static uint32_t term(uint32_t input, float result) {
    return scramble(scramble(input) ^ (result != result ? 0x7fc00000u : (Float){.value = result}.bits));
}

static float exponent_for(uint32_t input) {
    uint32_t random = scramble(input);
    return (Float){(random & (random & 0x10000000u ? 0x87fc0000u : 0x87ffffffu)) + (120u << 23)}.value;
}

uint32_t checksum(uint32_t start, uint32_t stride, uint32_t length) {
    uint32_t sum = 0;
    for (uint32_t step = 0; step < length; step++) {
        uint32_t input = start + step * stride;
        float x = (Float){input}.value, y = exponent_for(input), first, second = 0;
        STATEMENT;
        sum += term(input, first) + term(~input, second);
    }
    return sum;
}
