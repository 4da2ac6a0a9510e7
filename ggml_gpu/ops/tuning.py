"""The sizes and thresholds that suit each kind of adapter. They choose among kernels, and change no bit."""

from dataclasses import dataclass, replace

from ggml_gpu.core.hardware import Hardware


@dataclass(frozen=True)
class Tuning:
    unroll: bool  # whether loops of a fixed count are written out
    speculate: bool  # whether short kernels are speculative; see Variant
    specialize: bool  # whether a token's short kernels have their shapes compiled in; see Dispatch.varying
    busy_threads: int  # a dispatch with fewer leaves the adapter partly idle
    scratch_size: int  # the most bytes that a product puts in one scratch
    small_workloads: bool  # whether `bench` and `verify` take small shapes, in order to end in good time

    # Quantized products. A tile is 16 x 8 threads, each of which takes so many rows and columns: powers of two.
    min_tiled_columns: int
    thread_tile: tuple[int, int]
    wide_thread_tile: tuple[int, int]
    lanes_thread_tile: tuple[int, int]  # for an order with eight lanes, and so eight sums to an output
    wide_tile_outputs: int  # with fewer outputs, the wide tiles would not fill the adapter
    few_superblocks: int  # up to this many, each activation is quantized by a thread of its own
    max_normed: int  # the most elements for a norm as a prologue, in which each workgroup of a row sums all of it

    # Float products. A tile walks all of K alone, so it takes many tiles to beat a thread for each chain.
    min_tiled_outputs: int
    min_split_steps: int  # a shorter chain costs less than writing its sum and reading it again

    # mul_mat_id. Each pair is the rows to an expert, on average, from which tiles of a width are taken.
    max_unsorted_rows: int  # sorting costs three more dispatches
    block_tile_widths: tuple[tuple[int, int], ...]
    float_tile_widths: tuple[tuple[int, int], ...]

    # Attention, row by row.
    row_threads: int  # the fewest to a workgroup, all of which load
    row_block: int  # the most keys to a block, a power of two from 16 up
    few_keys: int  # a short cache has at most this many, as llama.cpp pads one to. With more, speculating gains little
    few_keys_block: int  # as row_block, for a short cache
    row_chain: int  # the most keys that the serial step takes without a branch, a power of two
    row_heads: int  # the most heads that share a workgroup's loads
    row_groups: int  # heads share only while that leaves this many workgroups
    # Attention in tiles.
    tile_width: int  # the most outputs of a query to a workgroup, a multiple of 64
    tile_depth: int  # elements, or keys, to a stage: 16, or 32 with more than 32 KiB of workgroup memory

    gelu_table_elements: int  # from this many, GELU is looked up in a table that is worked out first
    max_unrolled_state: int  # the longest row of a recurrence's state whose loops are written out


# Timed on NVIDIA's H100 and H200, which have 132 multiprocessors.
HOPPER = Tuning(
    unroll=True,
    speculate=True,
    specialize=True,
    busy_threads=132 * 256,
    scratch_size=128 << 20,
    small_workloads=False,
    min_tiled_columns=12,
    thread_tile=(4, 4),
    wide_thread_tile=(4, 8),
    lanes_thread_tile=(2, 4),
    wide_tile_outputs=256 * 64 * 64,
    few_superblocks=512,
    max_normed=1 << 17,
    min_tiled_outputs=1 << 16,
    min_split_steps=32,
    max_unsorted_rows=64,
    block_tile_widths=((48, 64), (8, 32)),
    float_tile_widths=((16, 128),),
    row_threads=512,
    row_block=128,
    few_keys=256,
    few_keys_block=64,
    row_chain=8,
    row_heads=4,
    row_groups=96,
    tile_width=128,
    tile_depth=16,
    gelu_table_elements=1 << 20,
    max_unrolled_state=256,
)

# Where a CPU plays the GPU, large kernels compile slowly and gain nothing.
LAVAPIPE = replace(
    HOPPER,
    unroll=False,
    speculate=False,
    specialize=False,
    busy_threads=1024,
    small_workloads=True,
    thread_tile=(2, 4),
    wide_thread_tile=(2, 4),
    few_superblocks=0,
    min_tiled_outputs=1 << 13,
    row_block=64,
)

TUNINGS = {"NVIDIA": HOPPER, "CPU": LAVAPIPE}  # by vendor, or else by kind of adapter


def tuning_for(hardware: Hardware) -> Tuning:
    return TUNINGS.get(hardware.vendor) or TUNINGS.get(hardware.kind, HOPPER)
