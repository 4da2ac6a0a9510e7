// The type of an element-wise op's tensors, for the few formulas whose arithmetic depends on it.
const STORED_AS_F32 = {{ stored_as == "f32" }};
const STORED_AS_F16 = {{ stored_as == "f16" }};
