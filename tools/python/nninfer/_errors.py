"""An exception for each of the library's statuses."""


class Error(Exception):
    """Any failure of nninfer."""


class ArgumentError(Error, ValueError):
    """The call itself is wrong."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class ModelError(Error):
    """The model or its weights are invalid or unsupported."""


class InputError(Error, ValueError):
    """The data does not suit the model."""


class PlanError(Error):
    """The model does not fit the device in the way that was asked for."""


class DeviceError(Error):
    """The device or its driver failed."""


class NoDeviceError(DeviceError):
    """No OpenCL device matches."""


class OutOfMemoryError(Error, MemoryError):
    """The library could not allocate memory."""
