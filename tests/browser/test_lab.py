"""The chapters in JupyterLab, on the loopback interface, with a real kernel."""

import json
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from tasks import ROOT, batch_environment, first_chapter, notebooks

PATIENCE = 120
IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"


def served(path):
    return path.relative_to(ROOT / "book").as_posix()


@pytest.fixture
def url(browser, tmp_path):
    """Serve a copy of the book as handouts, since JupyterLab saves outputs into what it opens."""
    folder, token = tmp_path / "notebooks", secrets.token_hex()
    shutil.copytree(ROOT / "book", folder)
    private = {name: str(tmp_path / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    lab = ["lab", "--current-env", "--handouts", folder, "--", *options, "--expose-app-in-browser"]
    environment = batch_environment() | private | {"JUPYTER_TOKEN": token}
    with subprocess.Popen([sys.executable, ROOT / "run.py", *lab], env=environment) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            # The server writes its address, and then the page that would open it.
            while not any(tmp_path.glob("JUPYTER_RUNTIME_DIR/*-open.html")):
                assert server.poll() is None, "JupyterLab stopped"
                assert time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.1)
            (record,) = tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
            base = json.loads(record.read_text())["url"]
            yield f"{base}lab/tree/{served(first_chapter())}?token={token}"
        finally:
            server.terminate()


@pytest.fixture
def every_cell_drawn(tmp_path):
    """JupyterLab would otherwise draw only the cells in view."""
    tracker = tmp_path / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/notebook-extension"
    tracker.mkdir(parents=True, exist_ok=True)
    (tracker / "tracker.jupyterlab-settings").write_text(json.dumps({"windowingMode": "none"}))


def move(control):
    if control.get_attribute("type") == "checkbox":
        control.click()
    elif control.get_attribute("role") == "slider":
        at_end = control.evaluate("handle => handle.ariaValueNow == handle.ariaValueMax")
        control.press("ArrowLeft" if at_end else "ArrowRight")
    else:
        control.select_option(index=control.evaluate("menu => menu.selectedIndex ? 0 : 1"))


def test_the_widgets_of_chapter_1_redraw_their_own_figures(visit, url, every_cell_drawn):
    page = visit(url, width=1300)
    page.wait_for_function(IDLE)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.locator(".jp-OutputArea-output", has_text="Not solved yet.").last).to_be_attached(
        timeout=PATIENCE * 1000
    )
    cards = page.locator(".gp-live")
    sources = first_chapter().read_text("utf-8")
    controls = cards.locator(".noUi-handle, select, input[type=checkbox]")
    expect(controls).to_have_count(
        sum(sources.count(f"fig.{kind}(") for kind in ("Slider", "Choice", "Toggle")),
        timeout=PATIENCE * 1000,
    )

    figures = page.locator(".gp-redrawn")

    def pictures():
        return figures.evaluate_all(
            "cards => cards.map(card => [...card.querySelectorAll('img')].map(i => i.src).join())"
        )

    for index, card in enumerate(cards.all()):
        for control in card.locator(".noUi-handle, select, input[type=checkbox]").all():
            before = pictures()
            move(control)
            page.wait_for_function(
                """([index, old]) => [...document.querySelectorAll(".gp-redrawn")[index]
                    .querySelectorAll("img")].map(i => i.src).join() != old""",
                arg=[index, before[index]],
            )
            changed = [old != new for old, new in zip(before, pictures(), strict=True)]
            assert changed == [each == index for each in range(len(before))]

    expect(page.locator("[data-mime-type='application/vnd.jupyter.error']")).to_have_count(0)
    numbers = [f"Figure 1.{each + 1}." for each in range(sources.count("fig.show("))]
    expect(page.locator(".gp-figure-number")).to_have_text(numbers)


STUDENT_CELLS = [
    """import time
from genprior import classroom, figures as fig
from genprior.core.frontend import progress_bar
for _ in progress_bar(range(3), leave=False):
    time.sleep(0.2)""",
    """def draw(ax, m):
    ax.plot([0, m])
    return f"Drawn at {m}"
fig.show(draw, {"m": fig.Slider("Bits", [10, 100, 1000])}, alt="A line.")""",
    'fig.check("A claim")(lambda check: check.equal("One", 1, 2))',
    'fig.check("A claim")(lambda check: {}[1000])',
    "classroom.checker(lambda answer: 1 / answer)(0)",
]


def test_a_student_meets_no_traceback_and_keeps_the_last_picture(
    visit, url, tmp_path, every_cell_drawn
):
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, STUDENT_CELLS)),
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    )
    nbformat.write(notebook, tmp_path / "notebooks" / "student.ipynb")
    page = visit(url.replace(served(first_chapter()), "student.ipynb"), width=1300)
    page.wait_for_function(IDLE)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.get_by_text("Not correct.")).to_be_attached(timeout=PATIENCE * 1000)
    expect(page.locator(".gp-claim strong")).to_have_text(["Not confirmed", "Does not apply"])
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    expect(page.locator(".jp-OutputArea").first).to_have_text("")

    slider, saved = page.locator(".noUi-handle"), page.get_by_text("Saved at Bits: 100.")
    move(slider)
    expect(page.locator(".gp-readout")).to_have_text("Drawn at 100", timeout=PATIENCE * 1000)
    expect(saved).to_be_hidden()
    picture = page.locator(".gp-panel img").get_attribute("src")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(slider).to_be_hidden(timeout=PATIENCE * 1000)
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.reload()
    page.wait_for_function(IDLE)
    expect(saved).to_be_visible(timeout=PATIENCE * 1000)
    expect(page.locator(".gp-panel img")).to_have_attribute("src", picture)
    expect(page.locator(".gp-figure-number")).to_have_text("Figure S.1.")
    expect(page.get_by_text("model not found")).to_be_hidden()


# Shows a notebook, and starts no kernel for it.
OPEN = """async path => {
    const panel = await jupyterapp.commands.execute("docmanager:open", {
        path, factory: "Notebook", kernelPreference: {shouldStart: false, canStart: false},
    });
    await panel.context.ready;
    jupyterapp.shell.activateById(panel.id);
    return panel.id;
}"""


def test_every_notebook_reads_cleanly(visit, url, every_cell_drawn):
    page = visit(url, width=1300)
    page.wait_for_function(IDLE)
    for path in notebooks():
        shown = page.locator(f"#{page.evaluate(OPEN, served(path))}")
        cells = json.loads(path.read_text("utf-8"))["cells"]
        count = sum(cell["cell_type"] == "markdown" for cell in cells)
        prose = shown.locator(".jp-MarkdownCell:has(.myst)")
        expect(prose).to_have_count(count, timeout=PATIENCE * 1000)
        expect(shown.locator(".katex-error, .myst-error")).to_have_count(0)
        unread = [text for text in prose.all_inner_texts() if ":::" in text or "$" in text]
        assert unread == [], path.name
        page.evaluate("jupyterapp.shell.currentWidget.dispose()")  # Each open one slows the next.


KINDS = ["theorem", "definition", "observation", "difference", "proof", "exercise"]
FILLER = "A paragraph that keeps the targets a screen apart.\n\n" * 40


def write_linked_notebooks(folder):
    """One notebook of links, and one with their targets: several in a cell, far from its top."""
    text, code = nbformat.v4.new_markdown_cell, nbformat.v4.new_code_cell
    boxes = [f":::{{admonition}} The {k}\n:class: {k}\n:name: my-{k}\n\nText.\n:::" for k in KINDS]
    equation = "$$\nx = 1\n$$ (eq-far)"
    targets = [
        text(f"[Down to the proof](#my-proof)\n\n{FILLER}"),
        text(f"\n\n{FILLER}".join([*boxes, equation, "## A far heading", ""])),
        code("'the check'", metadata={"tags": ["check-far"]}),
        text(FILLER),
    ]
    names = ["my-observation", "eq-far", "a-far-heading", "check-far"]
    links = [text(" ".join(f"[{name}](targets.ipynb#{name})" for name in names))]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    for name, cells in {"targets": targets, "links": links}.items():
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=kernel)
        nbformat.write(notebook, folder / f"{name}.ipynb")


def test_lab_says_what_to_do_and_links_land_on_boxes_that_look_different(visit, url, tmp_path):
    write_linked_notebooks(tmp_path / "notebooks")
    page = visit(url.replace(f"lab/tree/{served(first_chapter())}", ""), width=1300)
    patiently = {"timeout": PATIENCE * 1000}
    opening = page.locator(".jp-Cell").first.locator(".myst")  # rendered, and not its source
    expect(opening.get_by_text("Run All Cells")).to_be_in_viewport(**patiently)

    # Chapter 1 stays open behind the targets, and has boxes too.
    shown = page.locator(".jp-NotebookPanel", has_text=FILLER.splitlines()[0])
    landings = {
        "my-observation": shown.locator(".myst-admonition.observation"),
        "eq-far": page.locator("#eq-far"),
        "a-far-heading": page.get_by_role("heading", name="A far heading"),
        "check-far": page.locator(".jp-CodeCell", has_text="'the check'"),
    }
    for name, target in landings.items():
        page.evaluate(OPEN, "links.ipynb")
        page.locator(f"a[href*='/files/targets.ipynb'][href$='#{name}']").click()
        expect(target).to_be_in_viewport(ratio=0.9, **patiently)
    page.locator("a", has_text="Down to the proof").dispatch_event("click")
    expect(shown.locator(".myst-admonition.proof")).to_be_in_viewport(ratio=0.9, **patiently)

    edge = "box => getComputedStyle(box).borderLeft"
    edges = {shown.locator(f".myst-admonition.{kind}").last.evaluate(edge) for kind in KINDS}
    assert len(edges) == len(KINDS)
