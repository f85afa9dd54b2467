import pytest
import shop


@pytest.fixture(scope="session")
def doubler():
    """The code keeps a callback of a fixture for as long as that fixture lives."""
    return shop.Cart(lambda number: number * 2)
