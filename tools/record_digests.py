"""Records the digest of the real ggml's result for each case: record_digests.py [FAMILY ...]

A case of a profile that this CPU cannot run keeps the digest that it has.
"""

import json
import sys

from ggml_gpu.bench.kernels import kernels
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.catalog import DIGESTS, families, recorded_digests
from ggml_gpu.core.compare import digest
from ggml_gpu.core.errors import OracleError


def digest_of(case: Case) -> str:
    try:
        return digest(case.on_cpu())
    except OracleError as error:
        if case.name not in recorded_digests():
            sys.exit(f"cannot record {case.name!r}: {error}")
        print(f"kept {case.name!r}: {error}")
        return recorded_digests()[case.name]


def main() -> None:
    known = families() | {"bench": tuple(kernel.case for small in (True, False) for kernel in kernels(small))}
    for family in sys.argv[1:] or known:
        digests = {case.name: digest_of(case) for case in known[family]}
        assert len(digests) == len(known[family]), "two cases have one name"
        (DIGESTS / f"{family}.json").write_text(json.dumps(digests, indent=0) + "\n")
        print(f"{family}: {len(digests)} digests")


if __name__ == "__main__":
    main()
