"""A model as JSON."""

import json
from dataclasses import fields

import numpy as np
import pandas as pd

from emos.api import arguments
from emos.api.reading import KEY, Columns
from emos.core.errors import InputError
from emos.model.equations import VARIANCE_TERMS, sites_and_terms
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
        return columns, _fit(content["fit"]), _history(content["history"], columns)
    except OSError as error:
        raise InputError(f"path cannot be read: {error}") from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"path must hold a model that Model.save wrote, and {file} does not.") from error


def _fit(content: object) -> Fit:
    fit = Fit.model_validate(content)
    found = fit.parameters
    positive = [*found["weight"].values(), *(found["variance"][term] for term in VARIANCE_TERMS)]
    positive += [found["nu"]["nu"]] if fit.recipe.family == "t" else []
    if not (all(found.values()) and np.isfinite(found["intercept"]["a"]) and np.greater(positive, 0).all()):
        raise ValueError("a parameter is absent or out of range")
    sites, terms = sites_and_terms({"site": tuple(found.get("site", ()))})
    if len(found.get("site", ())) != len(sites) * len(terms) or len(found.get("lead_variance", ())) % len(
        VARIANCE_TERMS
    ):
        raise ValueError("a level is incomplete")
    return fit


def _history(content: dict[str, list[object]], columns: Columns) -> pd.DataFrame:
    names = ["observed_c", *(f"{kind}:{source}" for source in columns.sources for kind in ("mean", "variance"))]
    names += [f"predictor:{name}" for name in columns.predictors]
    keys = {
        "station": pd.array(content["station"], str),
        "date": arguments.dates("path", pd.Series(content["date"], dtype=str)),
    }
    return pd.DataFrame(keys | {name: np.array(content[name], float) for name in names})
