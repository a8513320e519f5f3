import pytest

from zoo import ops


@pytest.fixture(params=ops.BACKENDS)
def backend(request):
    """Run a test once on each backend that is installed."""
    if request.param not in ops.available_backends():
        pytest.skip(f"the {request.param} backend is not installed")
    with ops.use_backend(request.param):
        yield request.param
