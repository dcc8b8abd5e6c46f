"""The worked notebook, in a real kernel."""

import nbformat
from nbclient import NotebookClient
from support import ROOT
from traitlets.config import Config


def test_the_notebook_runs_and_shows_its_results(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "analysis/src"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    sockets = Config(KernelManager={"transport": "ipc", "ip": str(tmp_path / "kernel")})
    NotebookClient(notebook, config=sockets).execute(cwd=ROOT / "examples")
    nbformat.write(notebook, tmp_path / "tour.ipynb")

    def shown(ending, kind):
        cells = [c for c in notebook.cells if c.cell_type == "code" and c.source.endswith(ending)]
        return [out.data[kind] for c in cells for out in c.outputs if kind in out.get("data", {})]

    assert "stocks" in shown("\nplan", "text/html")[0]
    assert [len(shown(f"{name}()", "image/png")) for name in ("market_error", "wealth")] == [1, 1]
    said = "".join(out.get("text", "") for c in notebook.cells for out in c.get("outputs", []))
    assert "constraints.max_weight: " in said and "Warning" not in said
