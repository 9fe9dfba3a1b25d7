import refmem


def test_a_problem_prints_with_numbers_of_any_length():
    text = repr(refmem.Problem(omega=["0.5", 2], alpha="1e4400"))
    assert "values=(0.5, 2)" in text and "0" * 4400 in text
