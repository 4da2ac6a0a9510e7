"""Finding the nodes of llama.cpp's graph that sum over tokens, by the names that it gives its tensors."""

import re
from functools import cached_property

import numpy as np

from ggml_gpu.backend.tensors import array_at, label_of, names_at, tensors_at
from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.library import Library

MASK, CELLS, POSITIONS, _MEAN = "attn_inp_kq_mask", "attn_inp_k_idxs", "inp_pos", "mean"
_UNNAMED = re.compile(r"leaf_\d+")  # such as Gemma 4's copy of some of the mask's rows
_KEYS = re.compile(r"cache_\w*k_l\d+")  # which views and copies of them keep
_SPARSE_PROMPT = b"msa_block_mask"  # MiniMax M3's, whose single token takes its keys by their scores
K, MASK_SOURCE, ROWS_SOURCE = 1, 3, 5  # flash attention's sources


def input_name(tensor: Pointer) -> str:
    """The scheduler's copy has it between two #."""
    parts = label_of(tensor).split("#")
    return parts[-2] if len(parts) > 2 else parts[0]


def _is_scaled(rope: Pointer) -> bool:
    ext_factor, attn_factor = ffi.cast("float *", rope.op_params)[7:9]
    return bool(ext_factor or attn_factor != 1)


class TokenSums:
    def __init__(self, cgraph: Pointer, library: Library) -> None:
        addresses = array_at(cgraph.nodes, cgraph.n_nodes, np.int64)
        self._listed, self._nodes = cgraph.nodes, tensors_at(addresses)
        sources = np.unique(self._nodes["src"])
        sources = sources[sources != 0]
        self._leaves = sources[tensors_at(sources)["op"] == 0]
        self._names = names_at(self._leaves)
        flash, product, soft_max = map(library.op_number, ("flash_attn_ext", "mul_mat", "soft_max"))

        self.varies_with_batch = bool(np.char.startswith(names_at(addresses), _SPARSE_PROMPT).any())
        self.has_masked_soft_max = bool(self._nodes["src"][self._nodes["op"] == soft_max, 1].any())
        self.means = {index: node for index, node, mean in self.readers(_MEAN) if mean.ne[1] > 1}
        attending = self._reading_keys(flash, K)
        # Flash attention whose mask comes straight from the host, with the names of its keys and of that mask.
        self.attentions = [
            (node, keys, name)
            for node, keys in attending.items()
            if (mask := node.src[MASK_SOURCE]) and ((name := input_name(mask)) == MASK or _UNNAMED.fullmatch(name))
        ]
        readers = {node for _, node, _ in self.readers(MASK)} | attending.keys() | self._reading_keys(product, 0).keys()
        self.reads_cache = bool(readers)
        self.is_sortable = readers <= {node for node, _, _ in self.attentions}

        # A shift turns every key of the cache, in place or through a copy. Most are turned by nothing.
        turned, copied = (self._reading_keys(library.op_number(op), place) for op, place in (("rope", 0), ("cpy", 1)))
        self.is_shift = bool(turned or copied) and not self.reads_cache and not self.cell_lists
        self.rounds_unshifted_keys = bool(copied) or any(_is_scaled(rope) for rope in turned)

    @cached_property
    def positions(self) -> Pointer:
        return next((positions for _, _, positions in self.readers(POSITIONS)), None)

    @cached_property
    def cell_lists(self) -> dict[Pointer, int]:
        """The inputs that say where the new keys go, each with the cells of one stream of its cache."""
        return {listed: (node.view_src or node).ne[1] for _, node, listed in self.readers(CELLS)}

    def readers(self, name: str) -> list[tuple[int, Pointer, Pointer]]:
        """The nodes that read an input: the index of each, the node and the input."""
        named = self._leaves[(np.char.find(self._names, f"#{name}#".encode()) >= 0) | (self._names == name.encode())]
        found = np.argwhere(np.isin(self._nodes["src"], named)).tolist() if len(named) else []
        return [(index, node := self._listed[index], node.src[place]) for index, place in found]

    def _reading_keys(self, op: int, place: int) -> dict[Pointer, str]:
        indices = np.flatnonzero(self._nodes["op"] == op)
        names = names_at(self._nodes["src"][indices, place])
        cached = indices[np.char.find(names, b"cache_") >= 0].tolist()
        found = ((node := self._listed[index], _KEYS.search(label_of(node.src[place]))) for index in cached)
        return {node: keys[0] for node, keys in found if keys}
