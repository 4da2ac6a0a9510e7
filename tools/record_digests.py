"""Records the digest of the real ggml's result for each case: record_digests.py [FAMILY ...]

It needs a CPU that runs every profile.
"""

import json
import sys

from ggml_gpu.bench.kernels import kernels
from ggml_gpu.validate.cases import DIGESTS, families
from ggml_gpu.validate.compare import digest


def main() -> None:
    known = families() | {"bench": tuple(kernel.case for small in (True, False) for kernel in kernels(small))}
    for family in sys.argv[1:] or known:
        digests = {case.name: digest(case.on_cpu()) for case in known[family]}
        assert len(digests) == len(known[family]), "two cases have one name"
        (DIGESTS / f"{family}.json").write_text(json.dumps(digests, indent=0) + "\n")
        print(f"{family}: {len(digests)} digests")


if __name__ == "__main__":
    main()
