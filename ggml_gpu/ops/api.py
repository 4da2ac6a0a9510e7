"""The ops of the Python API: what each family lists in its `__all__`. Importing a family registers its ops."""

from ggml_gpu.ops.arrange import *
from ggml_gpu.ops.attention.api import *
from ggml_gpu.ops.conv.api import *
from ggml_gpu.ops.copy import *
from ggml_gpu.ops.elementwise.api import *
from ggml_gpu.ops.experts.api import *
from ggml_gpu.ops.generate import *
from ggml_gpu.ops.hyper import *
from ggml_gpu.ops.indexed import *
from ggml_gpu.ops.linear import *
from ggml_gpu.ops.matmul.api import *
from ggml_gpu.ops.norms import *
from ggml_gpu.ops.recurrent.attention import *
from ggml_gpu.ops.recurrent.mamba import *
from ggml_gpu.ops.resample import *
from ggml_gpu.ops.rope.api import *
from ggml_gpu.ops.soft_max import *
from ggml_gpu.ops.sort import *
from ggml_gpu.ops.sparse import *
from ggml_gpu.ops.sums import *
from ggml_gpu.ops.views import *
