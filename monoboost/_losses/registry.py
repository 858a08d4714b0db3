"""Losses by name, for parameters and model files."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from monoboost._checks import suggestion
from monoboost._data.input.vectors import per_row
from monoboost._losses.classes import Ordinal, Softmax
from monoboost._losses.foreign import Foreign
from monoboost._losses.log_link import Gamma, Poisson, Tweedie
from monoboost._losses.logistic import Logistic
from monoboost._losses.protocol import Loss
from monoboost._losses.ranking import Ranking
from monoboost._losses.regression import AbsoluteError, Huber, Quantile, SquaredError
from monoboost._strict_json import MAX_NESTING, parse

Decoder = Callable[[dict[str, Any]], Loss]

BUILT_IN: dict[str, type[Loss]] = {
    kind.name: kind
    for kind in (
        SquaredError,
        AbsoluteError,
        Huber,
        Quantile,
        Poisson,
        Gamma,
        Tweedie,
        Logistic,
        Ordinal,
        Softmax,
        Ranking,
        Foreign,
    )
}
_decoders: dict[str, Decoder] = {}


def register_loss(name: str, decoder: Decoder) -> None:
    """Make a custom loss loadable.

    Parameters
    ----------
    name
        The loss's `name`. It must be neither empty nor taken.
    decoder
        Rebuilds the loss from the dict that its `loss_params` returned.

    Examples
    --------
    >>> import monoboost as mb
    >>> class MyLoss(mb.SquaredError):
    ...     name = "my_loss"
    >>> mb.register_loss("my_loss", lambda saved: MyLoss(**saved))
    >>> model = mb.train([[0], [1]], [1, 3], mb.Params(loss=MyLoss()))
    >>> mb.Model.from_json(model.to_json()).loss.name
    'my_loss'
    """
    if not isinstance(name, str) or not callable(decoder):
        raise TypeError("register_loss takes a name and a function from a dict to a Loss")
    if not name.strip():
        raise ValueError("register_loss: the name is empty")
    if name in BUILT_IN or name in _decoders:
        raise ValueError(f"register_loss: the name {name!r} is already registered")
    _decoders[name] = decoder


def decode_loss(name: str, params: dict[str, Any]) -> Loss:
    """Return the loss of that name and those parameters."""
    if name not in BUILT_IN and name not in _decoders:
        trainable = [known for known in BUILT_IN if known != Foreign.name]
        raise ValueError(
            f"unknown loss {name!r}.{suggestion(name, [*BUILT_IN, *_decoders])} The built-in ones "
            f"are {', '.join(trainable)}; a custom one needs register_loss first."
        )
    try:
        loss = BUILT_IN[name](**params) if name in BUILT_IN else _decoders[name](params)
    except (TypeError, KeyError) as error:
        raise ValueError(
            f"the loss {name!r} cannot be made from the parameters {params}: {error}. A loss with "
            "a parameter is passed as an object, such as Tweedie(power=1.5) or Quantile(alpha=0.9)."
        ) from error
    if not isinstance(loss, Loss):
        raise TypeError(f"the decoder of the loss {name!r} returned {loss!r}, not a Loss")
    return loss


def checked_loss(loss: object) -> Loss:
    """Return the Loss that `loss` is or names, having made sure that a file can describe it."""
    if isinstance(loss, str):
        loss = decode_loss(loss, {})
    if not isinstance(loss, Loss):
        raise TypeError(f"loss must be a Loss instance or the name of one, not {loss!r}")
    kind = type(loss).__name__
    name = getattr(loss, "name", None)
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"the loss {kind} needs a name: a string that is not empty")
    if name in BUILT_IN and type(loss).transform is not BUILT_IN[name].transform:
        raise ValueError(f"the loss {kind} needs a name of its own: {name!r} would load as another")
    scores_rows_alone = loss._task in ("regression", "binary") and loss._n_outputs(0) is None
    if loss._is_custom and not scores_rows_alone:
        raise TypeError(f"{kind}: a custom loss scores each row alone, with one output")
    saved_params(loss)
    return loss


def saved_params(loss: Loss) -> dict[str, Any]:
    """Return the loss's parameters as plain JSON values."""
    try:
        text = json.dumps({**loss.loss_params()}, allow_nan=False, sort_keys=True, default=_plain)
        return dict(parse(text, MAX_NESTING - 2))  # a file holds them two levels down
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(
            f"loss_params of the loss {loss.name!r} must return a dict of JSON values: {error}"
        ) from error


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"{value!r} is not one")
    return value.tolist()


def refuse_falling_transform(loss: Loss) -> None:
    """Raise ValueError if a custom transform is seen to decrease, which would undo the order."""
    if loss._link.name != "custom":
        return
    # Scores in fine steps up to 16, and in doubling ones beyond.
    side = np.append(np.arange(1, 257) / 16, 2.0 ** np.arange(5, 41))
    raw = np.concatenate([-side[::-1], [0], side])
    with np.errstate(all="ignore"):
        name = f"transform of the loss {loss.name!r}"
        predictions = per_row(loss.transform(raw.copy()), name, len(raw))
    falls = np.flatnonzero(predictions[1:] < predictions[:-1])
    if len(falls):
        low, high = raw[falls[0] : falls[0] + 2]
        raise ValueError(
            f"{name} decreases from raw score {low} to {high}. It must be non-decreasing for "
            "monotone constraints to hold on predictions."
        )
