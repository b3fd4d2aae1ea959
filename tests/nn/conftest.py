import pytest


@pytest.fixture(params=["numpy", "eager", "c"])
def backend(request):
    if request.param == "c":
        request.getfixturevalue("c_compiler")
    return request.param
