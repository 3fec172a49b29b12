"""From an ensemble's members to the mean and variance of each run."""

import numpy as np
import pandas as pd

from emos.core.arrays import ratio
from emos.core.records import DATE, RUN


def summarise_members(members: pd.DataFrame) -> pd.DataFrame:
    """Rows of the forecasts table from per-member maxima (the `RUN` columns, `member`, `value_c`).

    The members of one `init_time` may be published one by one. Each row then describes those
    that were public at its `available_at`, so a late member never alters an earlier row.
    """
    rows = members.assign(run=members["init_time"].fillna(members["available_at"]))
    run = rows.groupby(["station", "target", "date", "source", "run"], observed=True).ngroup().to_numpy()
    member = pd.factorize(rows["member"], sort=True)[0]
    order = np.lexsort((member, rows["available_at"].to_numpy(DATE), run))
    run, member, values = run[order], member[order], pd.Series(rows["value_c"].to_numpy()[order])

    deviation = values - (first := values.groupby(run).transform("first"))
    replaced = deviation.groupby(run * (member.max() + 1) + member, sort=False).shift()
    changes = pd.DataFrame(
        {
            "count": replaced.isna().astype(int),
            "sum": deviation - replaced.fillna(0),
            "squares": deviation**2 - replaced.fillna(0) ** 2,
        }
    )
    last = (np.diff(run, append=-1) != 0) | (
        np.diff(rows["available_at"].to_numpy(DATE)[order].view("int64"), append=0) != 0
    )
    totals = changes.groupby(run).cumsum()[last]
    mean = totals["sum"] / totals["count"]
    variance = ratio((totals["squares"] - mean * totals["sum"]).clip(lower=0), totals["count"] - 1)
    summary = (
        rows.iloc[order[last]][list(RUN)]
        .set_axis(totals.index)
        .assign(value_c=first[last] + mean, variance=variance, members=totals["count"].astype("int16"), whole_day=True)
    )
    return summary.assign(standard_time=False).reset_index(drop=True)
