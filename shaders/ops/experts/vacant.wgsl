// In place of the expert of a tile that is not needed, or of the row of a place that none took.
const VACANT = 0x80000000u;
