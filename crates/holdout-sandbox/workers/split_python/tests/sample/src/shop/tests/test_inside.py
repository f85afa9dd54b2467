from .. import add


def test_a_test_inside_the_package():
    assert add(1, 1) == 2
