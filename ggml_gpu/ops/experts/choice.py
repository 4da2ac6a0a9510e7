"""A product in which ids on the GPU choose the matrix of each batch. shaders/ops/experts/choice.wgsl reads them."""

from dataclasses import dataclass, replace

from ggml_gpu.core.view import View
from ggml_gpu.cpu.mul_mat_id import NO_LIMIT, Share
from ggml_gpu.ops.matmul.product import Product


@dataclass(frozen=True)
class ChosenProduct(Product):
    ids: View  # with the batches of `out`
    no_expert: int = NO_LIMIT  # ids from this one on give zeros
    first_expert: int = 0  # of `a`
    counted: tuple[View, Share] | None = None  # all the ids, if the kernels must count each expert's rows

    @property
    def widest_tile(self) -> int:
        return self.n

    def halves(self, by_rows: bool) -> tuple[Product, Product]:
        """Any batch may need any expert, so each half of one goes with all of the other."""
        if by_rows and (experts := self.a.ne[2]) > 1:
            return self._experts(0, experts // 2), self._experts(experts // 2, experts)
        if not by_rows and self.batches > 1:
            axis = 3 if self.b.ne[3] > 1 else 2
            length = self.b.ne[axis]
            return self._some_batches(axis, 0, length // 2), self._some_batches(axis, length // 2, length)
        return self.matrix_halves(by_rows)

    def _experts(self, start: int, stop: int) -> Product:
        return replace(self, a=self.a.slice(2, start, stop), first_expert=self.first_expert + start)

    def _some_batches(self, axis: int, start: int, stop: int) -> Product:
        b, out, ids = (view.slice(axis, start, stop) for view in (self.b, self.out, self.ids))
        return replace(self, b=b, out=out, ids=ids)

    @property
    def result(self) -> dict[str, View]:
        return {"out": self.out, "ids": self.ids} | ({"all_ids": self.counted[0]} if self.counted else {})

    @property
    def params(self) -> dict[str, int]:
        params = {"first_expert": self.first_expert, "a_experts": self.a.ne[2], "no_expert": self.no_expert}
        return params | ({"least": self.counted[1].least, "most": self.counted[1].most} if self.counted else {})
