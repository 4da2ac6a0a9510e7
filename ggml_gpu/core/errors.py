"""The errors that users see. Each message names its cause and stands alone."""


class Error(Exception):
    """The base of every error that ggml_gpu raises on purpose."""


class ArgumentError(Error, ValueError):
    """Shapes, types or settings that do not fit together."""


class UnsupportedError(Error, ValueError):
    """The backend cannot give the CPU's bits here, or the CPU has no result."""


class FileError(Error, ValueError):
    """A model file is missing, damaged or past a limit."""


class DeviceError(Error, RuntimeError):
    """There is no usable adapter, or it failed."""


class OutOfMemoryError(DeviceError, MemoryError):
    """The GPU has no room for a buffer."""


class OracleError(Error, RuntimeError):
    """The real ggml cannot be built or run on this machine."""


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, Error | OSError) else repr(error)


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsupportedError(otherwise)


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise ArgumentError(otherwise)
