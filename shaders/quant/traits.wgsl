// What a block of the quantized `type` holds, from its row of WEIGHT_TYPES in cpu/quants.py.
const BLOCK_SIZE = {{ type.size }}u;  // in bytes
const BLOCK_SUBBLOCKS = {{ type.block // 32 }}u;
const WEIGHT_UNIT = {{ kind.unit }};
const HAS_FACTORS = {{ kind.factors }};
const HAS_MINS = {{ kind.mins }};
const HAS_HALVES = {{ kind.halves }};  // whether the factor or the min changes in the middle of a subblock
const HAS_TINY_SCALES = {{ kind.tiny_scales }};  // far smaller than an f16
