import os
from pathlib import Path

import pytest


@pytest.fixture
def data_folder():
    """The public data sets, which are not in the repository."""
    if not os.environ.get("WIDEMARGIN_DATA"):
        pytest.skip("WIDEMARGIN_DATA does not name the folder of public data sets")
    return Path(os.environ["WIDEMARGIN_DATA"])
