from components.server import indexing


def test_the_pinned_gradios_script_is_the_one_that_we_know():
    assert [route.path.startswith("/assets/core-") for route in indexing.routes()] == [True]
