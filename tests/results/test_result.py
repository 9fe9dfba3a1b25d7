import pickle

import pytest

import refmem
from refmem.files.catalogue import cases
from refmem.results import RESULTS


def test_every_stored_number_is_a_documented_field(mild):
    results = [case.result() for case in cases() if case.name.startswith(("rule-", "space-f", "svd-cosh"))]
    results += [refmem.scan(mild, [1, 10]), refmem.compare_models(mild, ["1", "2"])]
    for result in results:
        assert type(result) is RESULTS[result.kind]
        for name in (*result.arrays, *result.values, *result.details):
            (field,) = [vars(kind)[name] for kind in type(result).__mro__ if name in vars(kind)]
            assert field.__doc__ and getattr(result, name) is not None


def test_a_field_that_the_problem_did_not_ask_for_is_absent():
    result = refmem.load_result("two-peaks")
    with pytest.raises(AttributeError, match="has no 'probability'"):
        _ = result.probability
    assert pickle.loads(pickle.dumps(result)).rho == result.rho
