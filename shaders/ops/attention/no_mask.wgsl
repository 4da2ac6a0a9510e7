// In place of mask.wgsl, for attention that has no mask: every bias is zero.
fn mask_row(row: vec3u) -> MaskRow { return MaskRow(); }
fn mask_row_after(row: MaskRow, queries: u32) -> MaskRow { return row; }
fn bias_of(row: MaskRow, key: u32) -> f32 { return from_bits(0u); }
