"""Measure a file system's response times, model their tail, and predict the slowest of N."""

# Nothing is imported here: the command is not yet ready for Ctrl-C. The public names are in __init__.pyi.


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("longpole")
    if name.startswith("_") and name != "__all__":  # Python asks before it imports a subpackage
        raise AttributeError(f"module 'longpole' has no attribute '{name}'")
    from lazy_loader import attach_stub

    from longpole._base.library import exported

    load, _, names = attach_stub(__name__, __file__)
    globals()[name] = names if name == "__all__" else exported(load(name))
    return globals()[name]


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
