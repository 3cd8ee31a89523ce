from tests.toy.acts import run

__all__ = ["run"]
