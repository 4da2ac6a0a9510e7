"""Records the digest of the real ggml's result for every case. It needs a CPU that runs every profile."""

import json

from ggml_gpu.bench.kernels import kernels
from ggml_gpu.validate.cases import DIGESTS, all_cases
from ggml_gpu.validate.compare import digest


def main() -> None:
    cases = [*all_cases(), *(kernel.case for small in (True, False) for kernel in kernels(small))]
    digests = {case.name: digest(case.on_cpu()) for case in cases}
    assert len(digests) == len(cases), "two cases have one name"
    DIGESTS.write_text(json.dumps(digests, indent=0) + "\n")
    print(f"recorded {len(digests)} digests in {DIGESTS}")


if __name__ == "__main__":
    main()
