"""Run notebooks as a student does, then move every widget and time its answer.

Times are CPU seconds on one thread. GENPRIOR_SCALE=paper repeats this on the papers' protocols.
"""

import argparse
import json
import os
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbclient import NotebookClient

SETTINGS = {"OMP_NUM_THREADS": "1", "JUPYTER_PREFER_ENV_PATH": "1"}

# The notebook's last cell. Each control goes to the end that is further from where it stands.
MOVE_EVERY_CONTROL = """
import gc, json, resource, time
import ipywidgets

ran, redraws = time.process_time(), []
kinds = (ipywidgets.SelectionSlider, ipywidgets.Dropdown, ipywidgets.Checkbox)
for control in [each for each in gc.get_objects() if type(each) in kinds]:
    start = time.process_time()
    if type(control) is ipywidgets.Checkbox:
        control.value = not control.value
    else:
        last = len(control.options) - 1
        control.index = 0 if control.index > last / 2 else last
    redraws.append(time.process_time() - start)
print(json.dumps([ran, redraws, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20]))
"""


def execute(path: Path, last_cell: str, **environment: str) -> Any:
    """Run the notebook and then ``last_cell``, and return the JSON that this prints."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(last_cell))
    quiet = ["--IPKernelApp.log_level=ERROR"]
    client = NotebookClient(notebook, store_widget_state=False, extra_arguments=quiet)
    with TemporaryDirectory() as folder:
        client.execute(cwd=folder, env=os.environ | SETTINGS | environment)
    (output,) = notebook.cells[-1].outputs  # a redraw that failed would add its traceback
    return json.loads(output.text)


def time_widgets(notebooks: list[Path]) -> None:
    """Print each notebook's seconds, its peak GB on Linux, and the seconds of its redraws."""
    print("| Notebook | Seconds | GB | Controls | Median redraw | Slowest |")
    for path in notebooks:
        seconds, redraws, memory = execute(path, MOVE_EVERY_CONTROL, GENPRIOR_FIGURES="live")
        times = f"{statistics.median(redraws):.2f} | {max(redraws):.2f}" if redraws else " | "
        print(
            f"| {path.stem} | {seconds:.0f} | {memory:.1f} | {len(redraws)} | {times} |", flush=True
        )


def main() -> None:
    """Print a row for each notebook."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    time_widgets(parser.parse_args().notebooks)


if __name__ == "__main__":
    main()
