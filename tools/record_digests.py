"""Records the digest of the real ggml's result for every case. It needs a CPU that runs every profile."""

import json

from ggml_gpu.validate.cases import DIGESTS, all_cases
from ggml_gpu.validate.compare import digest


def main() -> None:
    digests = {case.name: digest(case.on_cpu()) for case in all_cases()}
    assert len(digests) == len(all_cases()), "two cases have one name"
    DIGESTS.write_text(json.dumps(digests, indent=0) + "\n")
    print(f"recorded {len(digests)} digests in {DIGESTS}")


if __name__ == "__main__":
    main()
