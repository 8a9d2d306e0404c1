"""Tables, checks and notebooks, on a real capture. nsys printed the expected table."""

import html.parser
import json
from pathlib import Path

import gpuprof
import pandas
import pytest
from gpuprof import _command


@pytest.fixture
def known(source):
    return gpuprof.load(source / "tests/data/nsys/known.sqlite")


@pytest.fixture
def by_nsys(source):
    return pandas.read_csv(source / "tests/data/nsys/expected/known/cuda_gpu_kern_sum.csv")


def test_a_table_is_what_nsys_prints(known, by_nsys):
    table = known.table("cuda_gpu_kern_sum")
    assert table.coverage == "complete"
    pandas.testing.assert_frame_equal(table.to_pandas(), by_nsys, atol=0.11)


def test_flags_narrow_a_table(known, by_nsys):
    name, instances = by_nsys.loc[0, ["Name", "Instances"]]
    (row,) = known.table("cuda_gpu_kern_sum", kernel=name)
    assert row["Instances"] == instances


def test_whole_numbers_beside_holes_stay_whole():
    rows = [{"n": 2**60 + 1}, {"n": None}]
    data = dict(report="r", title="", columns=["n"], rows=rows, coverage="complete", notes=[])
    assert gpuprof.Table(data, str).to_pandas()["n"].tolist() == [2**60 + 1, pandas.NA]


def test_a_verdict_is_true_only_if_all_pass(known, by_nsys, tmp_path):
    right = f"Kernels().Count() == {by_nsys['Instances'].sum()}"
    assert known.check(right)
    (tmp_path / "budget").write_text("Kernels().Count() == 0\n")
    verdict = known.check(right, budget=tmp_path / "budget")
    assert verdict.failed and not verdict
    assert "FAILED: Kernels().Count() == 0" in str(verdict)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda t: t.check("Kernel().Count() == 0"), "Kernels"),
        (lambda t: t.check('Syncs().In("absent").Count() == 0'), "absent"),
        (lambda t: t.check(), "nothing to check"),
        (lambda t: t.check(""), "cannot be empty"),
        (lambda t: t.table("cuda_gpu_kern_summ"), "cuda_gpu_kern_sum"),
        (lambda t: t.table("cuda_gpu_kern_sum,cuda_api_sum"), "one at a time"),
        (lambda t: t.table("cuda_gpu_kern_sum", format="csv"), "takes no format"),
        (lambda t: t.summary(colour=1), "colour"),
    ],
)
def test_a_mistake_is_named(known, ask, message):
    with pytest.raises(gpuprof.Error, match=message):
        ask(known)


def test_an_export_has_every_kernel(known, by_nsys, tmp_path):
    known.export(tmp_path / "t.json")
    names = [
        event.get("name") for event in json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    ]
    first = by_nsys.loc[0]
    assert (
        sum(str(name).startswith(first["Name"].split("(")[0]) for name in names)
        == first["Instances"]
    )


def test_an_export_of_a_cut_trace_warns(source, tmp_path):
    whole = (source / "examples/page_faults.gpuprof").read_bytes()
    (tmp_path / "cut.gpuprof").write_bytes(whole[:-100])
    with pytest.warns(gpuprof.MissingDataWarning, match="cut or damaged") as warned:
        gpuprof.load(tmp_path / "cut.gpuprof").export(tmp_path / "t.json")
    assert warned[0].filename == __file__


class Page(html.parser.HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_a_notebook(gpu):
    name = "<img src=x>&amp;"
    with gpuprof.profile() as p, gpuprof.range(name):
        gpu.launch()
    for shown in (p.table("nvtx_sum"), p.summary(), p.check(f'Ranges("{name}").Count() == 0')):
        page = Page(shown)
        assert name in page.text and "img" not in page.tags


def test_a_notebook_shows_the_start_of_a_long_table(gpu):
    with gpuprof.profile() as p:
        gpu.launch(times=70)
    page = Page(p.table("cuda_gpu_trace"))
    assert page.tags.count("tr") == 1 + 50
    assert "first 50 of 70 rows" in page.text


def test_the_version_is_the_commands():
    assert gpuprof.__version__ in _command.run(["--version"]).stdout.split()


@pytest.mark.parametrize("mistake", [False, True, None, 0, ["Kernels().Count() == 0"]])
def test_an_expectation_that_is_no_text_is_refused(known, mistake):
    with pytest.raises(gpuprof.Error, match="An expectation is a text"):
        known.check(mistake, "Kernels().Count() > 0")


def test_a_path_may_begin_at_home(known, by_nsys, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    known.export("~/copy.gpuprof")
    gpuprof.load("~/copy.gpuprof").to_parquet("~/tables")
    assert len(pandas.read_parquet(tmp_path / "tables/kernels")) == by_nsys["Instances"].sum()


@pytest.mark.parametrize("url", ["file:///tables", "s3://bucket/tables", Path("s3://bucket/a")])
def test_a_url_is_refused(known, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for take in (known.to_parquet, known.export, known.check_baseline, gpuprof.load):
        with pytest.raises(gpuprof.Error, match="is a URL"):
            take(url)
    assert not list(tmp_path.iterdir())
