"""Runs the notebook on soft predictions, and keeps its figure and table: `python experiments/soft.py`."""

import json
from pathlib import Path

here, names = Path(__file__), {}
for cell in json.loads((here.parents[1] / "notebooks" / "9_soft_predictions.ipynb").read_text())["cells"]:
    if cell["cell_type"] == "code":
        exec("".join(cell["source"]), names)
names["figure"].savefig(here.with_suffix(".png"))
names["table"].to_csv(here.with_suffix(".csv"), float_format="%.4f")
