"""The cases that `verify` and the tests run. After changing one, run tools/record_digests.py."""

import functools
import json
from pathlib import Path

from ggml_gpu.validate.case import Case
from ggml_gpu.validate.cases import copies, products

DIGESTS = Path(__file__).with_name("digests.json")


@functools.cache
def all_cases() -> tuple[Case, ...]:
    return tuple(case for family in (products, copies) for case in family.cases())


@functools.cache
def recorded_digests() -> dict[str, str]:
    """The digest of the real ggml's result for each case, by name."""
    digests: dict[str, str] = json.loads(DIGESTS.read_bytes())
    return digests
