"""A product in which ids on the GPU choose the matrix of each batch. shaders/ops/experts/choice.wgsl reads them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ggml_gpu.core.graph import Dispatch, Target
from ggml_gpu.core.view import View
from ggml_gpu.cpu.orders import BlockOrder
from ggml_gpu.cpu.profile import LaneOrder
from ggml_gpu.ops.base import Plan
from ggml_gpu.ops.matmul import blocks, floats
from ggml_gpu.ops.matmul.product import Product

NO_LIMIT = 0xFFFFFFFF


class Share(NamedTuple):
    """The order that the CPU keeps for the experts that get from `least` to `most` rows."""

    order: LaneOrder | BlockOrder
    least: int = 1
    most: int = NO_LIMIT

    @property
    def is_partial(self) -> bool:
        return (self.least, self.most) != (1, NO_LIMIT)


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

    def completed(self, dispatch: Dispatch) -> Dispatch:
        if "out" not in dispatch.views:
            return dispatch
        views = {"ids": self.ids}
        params = {"first_expert": self.first_expert, "a_experts": self.a.ne[2], "no_expert": self.no_expert}
        if self.counted:
            views["all_ids"], share = self.counted
            params |= {"least": share.least, "most": share.most}
        return replace(dispatch, views={**dispatch.views, **views}, params={**dispatch.params, **params})


def multiply(product: Product, order: LaneOrder | BlockOrder, target: Target) -> Plan:
    return blocks.plan(product, order, target) if isinstance(order, BlockOrder) else floats.plan(product, order, target)
