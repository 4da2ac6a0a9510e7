import math

from tools.conformance import architectures
from tools.conformance.operations import Listed, Result
from tools.conformance.page import page
from tools.conformance.progress import Progress

PASSED = Result({"ADD": 2}, {"add": 2}, [])
FAILED = Result({"ADD": 3}, {"add": 2}, ["a bit differs"])


def test_a_later_run_keeps_what_passed_and_repeats_what_failed(tmp_path):
    first = Progress(tmp_path, math.inf)
    assert first.result("good", Result, lambda: PASSED) == PASSED
    assert first.result("bad", Result, lambda: FAILED) == FAILED
    out_of_time = Progress(tmp_path, -math.inf)
    assert out_of_time.result("good", Result, lambda: FAILED) == PASSED
    assert out_of_time.result("bad", Result, lambda: PASSED) is None


def test_the_page_counts_as_equal_only_what_ran_on_the_gpu_and_passed():
    cases = [Listed("ADD", str(number), claimed=number < 9) for number in range(10)]
    models = {"whole": architectures.Result(5), "wrong": architectures.Result(5, 4)}
    text = page("an adapter", cases, [PASSED, FAILED], models)
    assert "| ADD | 10 | 9 | 5 | 2 |" in text
    assert "\nwhole.\n" in text and "| wrong | 4 |" in text
