"""What every export must express beside the trees: the link, offset, exposure and labels."""

from monoboost._data.features.feature import Feature
from monoboost._data.features.spellings import other_forms
from monoboost._data.input.values import Label
from monoboost._losses.links import IDENTITY, LinkName
from monoboost._model.model import Model

EXP_LIMIT = 708.0  # the argument of exp is held within this, as in monoboost's own


def link_of(model: Model, raw: bool) -> LinkName:
    """Return how raw scores become what the export gives."""
    link = IDENTITY if raw else model.loss._link
    if link.name != "custom":
        return link.name
    raise ValueError(
        f"the transform of the loss {model.loss.name!r} is Python code, which no export can hold. "
        "Pass raw=True, and apply it to the scores."
    )


def term_names(model: Model) -> dict[str, str]:
    """Return the input that holds the offset and the one for the exposure, where there are any."""
    outcome = model._state.outcome
    names = {}
    for term, used in (("offset", outcome.offset), ("exposure", outcome.exposure)):
        # `used` is False if training had none, True if it had a vector, or else a column's name.
        if used is True and term in (model.feature_names or ()):
            raise ValueError(
                f"the {term} needs a column named {term!r}, and a feature has that name"
            )
        if used is not False:
            names[term] = term if used is True else used
    return names


def has_text_labels(feature: Feature, where: str) -> bool:
    """Tell whether a feature's labels are text. No column's type holds both text and numbers."""
    is_text = [isinstance(label, str) for label in feature.levels]
    if any(is_text) and not all(is_text):
        raise ValueError(
            f"{where} mixes text and numbers among its labels, which no export can hold"
        )
    return any(is_text)


def level_forms(feature: Feature) -> dict[Label, int]:
    """Return the position of each level or special code, under each form in which it may come."""
    known = feature.levels or feature.special
    forms = {label: position for position, label in enumerate(known)}
    # A special code such as 0.1 is another number in a float32 column.
    for rounded, meant in feature.roundings.meant.items():
        if meant in feature.special:
            forms[rounded] = forms[meant]
    for position, level in enumerate(feature.levels):
        for form in other_forms(level):
            if feature.lookup.find(form) == position:  # as `predict` would read it
                forms[form] = position
    return forms
