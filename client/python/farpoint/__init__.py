"""Deep Gaussian processes that say when not to trust them: a DataFrame in, a DataFrame out.

`train` and `load` give a `Predictor` in this process. A `Client` asks `farpoint serve`.
"""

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
from farpoint._predictor import Predictor, load
from farpoint._train import train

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
    "Predictor",
    "UnavailableError",
    "load",
    "train",
]
