"""The client of `farpoint serve`: a DataFrame or an array in, a DataFrame out."""

from farpoint._client import Client, ListedModel, Model
from farpoint._errors import (
    AuthenticationError,
    DeadlineExceededError,
    FarpointError,
    InvalidRequestError,
    LimitExceededError,
    ModelChangedError,
    ModelNotFoundError,
    UnavailableError,
)

__all__ = [
    "AuthenticationError",
    "Client",
    "DeadlineExceededError",
    "FarpointError",
    "InvalidRequestError",
    "LimitExceededError",
    "ListedModel",
    "Model",
    "ModelChangedError",
    "ModelNotFoundError",
    "UnavailableError",
]
