"""A model as JSON."""

import json
from dataclasses import fields

import numpy as np
import pandas as pd

from emos.api import arguments
from emos.api.preparing import features_for
from emos.api.reading import KEY, Columns
from emos.core.errors import InputError, NotEnoughDataError
from emos.model.fit import Fit


def write(path: object, columns: Columns, fit: Fit, history: pd.DataFrame) -> None:
    content = {field.name: getattr(columns, field.name) for field in fields(Columns)}
    rows = {name: history[name].astype(str).tolist() for name in KEY}
    rows |= history.drop(columns=KEY).astype(object).replace(np.nan, None).to_dict("list")
    arguments.write_text(path, json.dumps(content | {"fit": fit.model_dump(mode="json"), "history": rows}))


def read(path: object) -> tuple[Columns, Fit, pd.DataFrame]:
    file = arguments.file_path(path)
    try:
        content = json.loads(file.read_bytes())
        columns = Columns.checked(
            content["sources"], content["observed"], content["unit"], content["lead"], content.get("predictors", ())
        )
        fit, history = Fit.model_validate(content["fit"]), _history(content["history"], columns)
        _require_a_forecast(columns, fit, history)
    except OSError as error:
        raise InputError(f"path cannot be read: {error}") from error
    except (ValueError, TypeError, LookupError, NotEnoughDataError) as error:
        raise InputError(f"path must hold a model that Model.save wrote, and {file} does not.") from error
    return columns, fit, history


def _require_a_forecast(columns: Columns, fit: Fit, history: pd.DataFrame) -> None:
    """One day's forecast shows whether the parameters are all there, and fit together."""
    if not (fit.training_crps_c and all(fit.parameters.values())):
        raise ValueError("a part is empty")
    means = history[[f"mean:{name}" for name in columns.sources if fit.recipe.uses(name)]]
    features = features_for(history[means.notna().any(axis=1)].tail(1), columns, fit.recipe)
    with np.errstate(all="ignore"):
        if not np.isfinite(fit.predict(features).parameters[["mu_c", "sigma_c"]]).all(axis=None):
            raise ValueError("a parameter is out of range")


def _history(content: dict[str, list[object]], columns: Columns) -> pd.DataFrame:
    names = ["observed_c", *(f"{kind}:{source}" for source in columns.sources for kind in ("mean", "variance"))]
    names += [f"predictor:{name}" for name in columns.predictors]
    keys = {
        "station": pd.array(content["station"], str),
        "date": arguments.dates("path", pd.Series(content["date"], dtype=str)),
    }
    return pd.DataFrame(keys | {name: np.array(content[name], float) for name in names})
