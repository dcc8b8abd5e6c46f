"""The report: its verdicts, its sections, how Chromium draws it, and the installed command."""

import html
import json
import os
import re
import shutil
import sys
from functools import cache
from urllib.parse import unquote

import h5py
import numpy as np
import pytest
from analysis_support import BASE, NAMES, made, run_job
from costate_analysis import Result, ResultError, cli
from costate_analysis.plot import Plots, headline_html
from costate_analysis.report import contents
from costate_analysis.report.verdict import errors
from support import ROOT, costate, launch

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

# Loads each page in a frame, and prints what the browser made of it.
INSPECTOR = """<body><script>
onload = () => document.body.append("FOUND" + encodeURIComponent(JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    widths: [...page.images].map(image => image.naturalWidth),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    injected: page.querySelectorAll("script, b, i").length,
    text: page.body.innerText})))) + " ")
</script>"""


@cache
def page(kind):
    cli.report([str(made(kind))])
    return made(kind).with_suffix(".html")


def headings(path):
    return [html.unescape(text) for text in re.findall("<h2>(.*?)</h2>", path.read_text())]


def verdict(path):
    with Result(path) as result:
        section, sizes = contents.judge(result)
        blocks = [*section.blocks, *(errors(result, sizes).blocks if sizes else [])]
    words = [section.title, *(block for block in blocks if isinstance(block, str))]
    return section.tone, " ".join(words)


def changed(kind, path, datasets=(), attributes=()):
    shutil.copy(made(kind), path)
    with h5py.File(path, "r+") as file:
        for name, value in dict(datasets).items():
            file[name][...] = value
        for name, value in dict(attributes).items():
            group, _, key = name.partition("@")
            file[group or "/"].attrs[key] = value
    return path


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (
            "full",
            "Glide path and outcomes|The policy|Today's weights and limits|Certificate|Evaluation|"
            "How it was solved|Errors at the job's states|"
            "Improved policy against barrier against QP|Zeta's signal to noise|Holdout|Training|"
            "Improvement",
        ),
        (
            "costs",
            "The first state's weights and limits|How it was solved|Errors at the job's states|"
            "Closed form against QP|Zeta's signal to noise",
        ),
        (
            "critic",
            "Glide path and outcomes|The policy|Today's weights and limits|Certificate|"
            "How it was solved|Errors at the job's states|Critic against QP|Training|Improvement",
        ),
        ("harvest", "Zeta's signal to noise"),
        ("train", "Training"),
        ("diffusion", "Samples against the exact posterior|Decoded control"),
        ("backtest", "Wealth|Performance|Holdings|The sweep"),
    ],
)
def test_a_page_has_only_the_sections_that_its_file_supports(kind, expected):
    assert headings(page(kind))[1:] == [*expected.split("|"), "Time per rank", "The run"]
    assert not re.search(
        r'(src|href)="(?!data:|#)|\bnan\b(?![+/])',
        re.sub(r"base64,[^\"]*", "", page(kind).read_text()),
    )


@pytest.mark.parametrize(
    ("kind", "tone", "words"),
    [
        ("one", "good", "largest error is the time-step error, typically"),
        ("exact", "good", "time-step error. It was not measured directly"),
        ("barrier", "caution", "time-step and policy errors were not measured"),
        ("costs", "caution", "time-step error was not measured"),
        ("harvest", "caution", "no weights yet"),
        ("unsteered", "bad", "The samples failed their check"),
        ("backtest", "caution", "only survivors"),
    ],
)
def test_verdicts(kind, tone, words):
    found = verdict(made(kind))
    assert found[0] == tone
    assert words in found[1]


@pytest.mark.parametrize(
    ("sampling", "step", "actor", "tone", "words"),
    [
        (3e-4, 1e-4, 1e-4, "good", "is the sampling error, typically 0.03 percentage"),
        (1e-4, 3e-4, 1e-4, "good", "is the time-step error, typically 0.03 percentage"),
        (1e-4, 1e-4, 0.05, "caution", "off by 5 percentage points.*is the policy error"),
    ],
)
def test_the_verdict_names_the_largest_error(tmp_path, sampling, step, actor, tone, words):
    parts = [sampling, step, actor]
    datasets = {"decoded/weights_error_parts": parts, "decoded/weights_error": sum(parts)}
    path = changed("critic", tmp_path / "r.h5", datasets)
    assert verdict(path)[0] == tone
    assert re.search(words, verdict(path)[1])


def test_the_verdict_counts_consumption(tmp_path):
    tone, words = verdict(changed("critic", tmp_path / "r.h5", {"decoded/consumption_error": 0.2}))
    assert tone == "caution"
    assert "consumption may be off by 20%" in words


@pytest.mark.parametrize(
    ("status", "tone", "words"),
    [(2, "bad", "12 of 12 states failed"), ([4] + [0] * 11, "caution", "1 of 12 states are")],
)
def test_failed_and_flagged_states_lead_the_verdict(tmp_path, status, tone, words):
    found = verdict(changed("exact", tmp_path / "r.h5", {"states/status": status}))
    assert found[0] == tone
    assert words in found[1]


def test_a_stopped_run_gets_a_report_that_says_so(tmp_path, capsys):
    job = {**BASE, "states": {"count": 5000}, "harvest": {"steps": 64, "paths": 4096}}
    path = run_job("run", job, tmp_path / "r.h5", "--time-limit", "0:01", status=75)
    cli.report([str(path)])
    assert headings(tmp_path / "r.html")[0] == "Not ready: the run is unfinished"
    assert "still to be computed" in capsys.readouterr().err


def test_a_comparison_finds_its_sweeps_and_efficiencies(tmp_path):
    def timed(name, ranks, seconds, *words):
        path = run_job("run", BASE, tmp_path / f"{name}.h5", *words)
        with h5py.File(path, "r+") as file:
            file.attrs.update(ranks=ranks, seconds=seconds)
        return str(path)

    paths = [
        timed("base", 1, 8.0),
        timed("strong", 4, 2.5),
        timed("weak", 2, 8.8, "--set", "states.count=24"),
        timed("dear", 1, 99.0, "--set", "harvest.paths=1024"),
        timed("other", 8, 1.0, "--set", "investor.risk_aversion=5"),
    ]
    cli.report([*paths, "-o", str(tmp_path / "c.html"), "--figures", str(tmp_path / "figures")])
    text = re.sub("<[^>]*>", " ", (tmp_path / "c.html").read_text())
    efficiencies = re.findall(r"(\w+)\.h5 +\d+ +[\d.]+ +([\d.]+)%", text)
    assert efficiencies == [
        ("base", "100.0"),
        ("strong", "80.0"),
        ("base", "100.0"),
        ("weak", "90.9"),
    ]
    assert "risk_aversion" in text
    for name in ("error_against_budget", "strong_scaling", "weak_scaling"):
        assert (tmp_path / "figures" / f"{name}.png").read_bytes()[1:4] == b"PNG"
        assert (tmp_path / "figures" / f"{name}.pdf").read_bytes()[1:4] == b"PDF"


def test_results_of_different_kinds_can_be_compared(tmp_path):
    kinds = ("train", "harvest", "full", "diffusion", "backtest")
    cli.report([*(str(made(kind)) for kind in kinds), "-o", str(tmp_path / "c.html")])
    assert headings(tmp_path / "c.html")[1:] == ["Comparison"]


def test_each_rank_has_its_time(tmp_path):
    seconds = {"compute": [1.0, 5], "wait": [1.0, 1], "write": [2.0, 0]}
    attributes = {f"timing@{name}_seconds": np.array(s) for name, s in seconds.items()}
    cli.report([str(changed("train", tmp_path / "r.h5", attributes=attributes))])
    text = (tmp_path / "r.html").read_text()
    assert "2 ranks spent 10 s in all: 60% computing, 20% writing, 20% waiting" in text
    assert "figure-ranks" in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_chromium_draws_every_figure_and_names_stay_text(tmp_path):
    kinds = ["one", "hundred", "five_hundred", "names"]
    frames = [f'<iframe width=800 height=900 src="{page(k).as_uri()}"></iframe>' for k in kinds]
    (tmp_path / "all.html").write_text(INSPECTOR + "".join(frames))
    flags = "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --dump-dom"
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    profile = f"--user-data-dir={tmp_path / 'profile'}"
    done = launch("chromium", *flags.split(), *offline, profile, (tmp_path / "all.html").as_uri())
    pages = json.loads(unquote(re.search(r"FOUND(%\S+)", done.stdout)[1]))
    assert len(pages) == len(kinds)
    for drawn in pages:
        assert len(drawn["widths"]) >= 2
        assert min(drawn["widths"]) > 0
        assert drawn["overflow"] == drawn["injected"] == 0
    assert all(name in pages[-1]["text"] for name in [*NAMES, "<b>cap"])


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_installed_command_makes_a_report(tmp_path, route):
    source, site = tmp_path / "source", tmp_path / "site"
    litter = shutil.ignore_patterns("build", "*.egg-info", ".*_cache", "__pycache__")
    shutil.copytree(ROOT / "analysis", source / "analysis", ignore=litter)
    pip, offline = (
        [sys.executable, "-m", "pip"],
        ["--no-deps", "--no-index", "--no-build-isolation"],
    )
    if route == "wheel":
        launch(*pip, "wheel", *offline, "-w", tmp_path, source / "analysis")
        (package,) = tmp_path.glob("*.whl")
    else:
        for words in ("init", "add .", "-c user.name=test -c user.email=test commit -m test"):
            launch("git", "-C", source, *words.split())
        package = f"git+{source.as_uri()}#subdirectory=analysis"
    launch(*pip, "install", *offline, "--target", site, package)
    shutil.rmtree(source)
    environment = {**os.environ, "PYTHONPATH": str(site)}
    launch(
        site / "bin/costate-report", made("train"), "-o", "r.html", cwd=tmp_path, env=environment
    )
    assert "Training" in headings(tmp_path / "r.html")
    assert (site / "costate_analysis" / "py.typed").exists()


def test_the_lead_has_the_summarys_figures():
    summary = costate("show", made("critic")).stdout
    with Result(made("critic")) as result:
        lead = re.sub("<[^>]*>", " ", headline_html(result))
    head = summary[summary.index("Today") : summary.index("Final wealth")]
    figures = re.findall(r"\d+\.\d+", head)
    assert len(figures) > 15
    assert [figure for figure in figures if figure not in lead] == []


def test_the_lead_keeps_names_as_text():
    with Result(made("names")) as result:
        lead = headline_html(result)
    assert "<script" not in lead and html.escape(NAMES[0]) in lead


def test_the_lead_repeats_the_engines_remedy(tmp_path):
    path = changed("critic", tmp_path / "r.h5", {"today/states/status": 5}, {"@remedy": "a=1 b=2"})
    with Result(path) as result:
        lead = headline_html(result)
    assert "--set a=1 --set b=2" in lead and "itself flagged: missed tolerance" in lead


@pytest.mark.parametrize(
    ("kind", "names"),
    [("backtest", "wealth drawdown holdings"), ("diffusion", "marginals modes control")],
)
def test_other_kinds_have_their_figures_too(kind, names):
    with Result(made(kind)) as result:
        assert all(getattr(Plots(result), name)().axes for name in names.split())


def test_the_policy_is_drawn_as_lines_through_todays_weights():
    with Result(made("critic")) as result:
        plots = Plots(result)
        horizon, factor = plots.policy().axes
        values, weights = result.read("lines/value"), 100 * result.read("lines/weights")
        today = 100 * result.read("today/decoded/weights")[0]
        for axes, variable in ((horizon, 1), (factor, 2)):
            drawn = [line.get_xydata() for line in axes.lines]
            for asset, weight in enumerate(today):
                line = np.c_[values[variable], weights[variable, :, asset]]
                assert any(np.array_equal(line, points) for points in drawn)
                assert any(points[:, 1].tolist() == [weight] for points in drawn)
        for name in ("weights", "glide_path", "outcomes", "consumption", "training"):
            assert getattr(plots, name)()._repr_png_()[1:4] == b"PNG"
        with pytest.raises(ResultError, match="no data for this figure"):
            plots.drawdown()
