"""Operations on columns of text that several packages share."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def are_among(texts: "pd.Series[str]", others: "pd.Series[str]") -> NDArray[np.bool_]:
    """For long columns. pandas' `isin` makes an object of each of the others, which takes a hundred times as long."""
    return np.asarray(pc.is_in(pa.array(texts, pa.large_string()), pa.array(others, pa.large_string())), bool)
