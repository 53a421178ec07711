import os
from importlib.metadata import version

from plotcam.cli.main import COMMANDS


def test_help_lists_every_command(plotcam):
    shown = plotcam().stdout
    assert [name for name in COMMANDS if f"\n  {name} " not in shown] == []


def test_version(plotcam):
    assert plotcam("--version").stdout == f"plotcam {version('plotcam')}\n"


def test_an_unknown_command_is_named(plotcam):
    assert "'scroe'" in plotcam("scroe", status=2).stderr


def test_a_missing_extra_is_named(plotcam, tmp_path):
    missing = "fastapi"
    (tmp_path / f"{missing}.py").write_text(f"raise ModuleNotFoundError(name={missing!r})")
    words = "hub", "run", "--data-dir", tmp_path
    said = plotcam(*words, env=os.environ | {"PYTHONPATH": str(tmp_path)}, status=1).stderr
    assert f"plotcam hub needs the 'hub' extra ({missing} is not installed)" in said


def test_results_are_utf8_in_any_locale(plotcam, tmp_path):
    layout = tmp_path / "layout.csv"
    layout.write_text("plot,genotype\n1,Ménard\n", "utf-8")
    plotcam("hub", "import", "plots", layout, "--data-dir", tmp_path)
    options = {"env": os.environ | {"PYTHONIOENCODING": "ascii"}, "encoding": "utf-8"}
    assert "Ménard" in plotcam("hub", "export", "plots", "--data-dir", tmp_path, **options).stdout
