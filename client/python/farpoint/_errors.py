"""Faults of a whole call. A fault of one row is in that row's `error` column instead."""

import grpc


class FarpointError(Exception):
    """The base of this package's exceptions."""


class InvalidRequestError(FarpointError, ValueError):
    """A missing column, an array of the wrong shape, or an option out of range."""


class ModelNotFoundError(FarpointError, LookupError):
    """The server has no such model or version."""


class ModelChangedError(FarpointError):
    """The model's file was replaced between two batches of one call."""


class AuthenticationError(FarpointError):
    """The token is missing or wrong, or the server does not allow what was asked."""


class LimitExceededError(FarpointError):
    """The request is too large, or the server is too busy for it."""


class DeadlineExceededError(FarpointError, TimeoutError):
    """No answer came in time."""


class UnavailableError(FarpointError, ConnectionError):
    """No replica could be reached, or the TLS handshake failed."""


_BY_CODE: dict[grpc.StatusCode, type[FarpointError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidRequestError,
    grpc.StatusCode.NOT_FOUND: ModelNotFoundError,
    grpc.StatusCode.UNAUTHENTICATED: AuthenticationError,
    grpc.StatusCode.PERMISSION_DENIED: AuthenticationError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitExceededError,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineExceededError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
}


def from_status(code: grpc.StatusCode, message: str) -> FarpointError:
    return _BY_CODE.get(code, FarpointError)(message)
