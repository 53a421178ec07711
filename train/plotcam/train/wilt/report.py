"""A folder that tells how a model did: `report.md`, its figures, and every score."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from plotcam.core.files import write_atomically
from plotcam.core.metrics import to_ratings
from plotcam.core.tables.write import csv_chunks
from plotcam.train.wilt import figures
from plotcam.train.wilt.results import Results, Scored

_CLASS_FIGURES = ("accuracy", "within_one", "precision", "f1")
_PLOT_FIGURES = ("accuracy", "within_one", "mae", "bias")


def write_report(results: Results, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    figures.draw_confusion(results, folder / "confusion.png")
    figures.draw_scores(results, folder / "scores.png")
    pictures = ["![Confusion matrix](confusion.png)", "![Scores by rating](scores.png)"]
    if any(results.losses.values()):
        figures.draw_losses(results.losses, folder / "losses.png")
        pictures.append("![Training loss](losses.png)")
    parts = [
        "# Wilt report",
        " ".join(map(_escaped, results.notes)),
        "± is the standard deviation over seeds. Macro figures weigh each rating equally.",
        markdown_table(["figure", "value"], results.summary().items()),
        "## By rating",
        _by_rating(results),
        "## By plot",
        _by_plot(results),
        "## Figures",
        *pictures,
    ]
    write_atomically(folder / "scores.csv", _scores_csv(results).encode())
    write_atomically(folder / "report.md", ("\n\n".join(parts) + "\n").encode())
    return folder / "report.md"


def markdown_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [
        " | ".join("" if cell is None else _escaped(str(cell)) for cell in row)
        for row in [columns, ["---"] * len(columns), *rows]
    ]
    return "\n".join(f"| {line} |" for line in lines)


def _by_rating(results: Results) -> str:
    def of_class(index: int, name: str, scored: Scored) -> float | None:
        figure: float | None = getattr(scored.agreement().classes[index], name)
        return figure

    rows = [
        [first.rating, first.count]
        + [results.over_seeds(partial(of_class, index, name)) for name in _CLASS_FIGURES]
        for index, first in enumerate(results.seeds[0].agreement().classes)
    ]
    return markdown_table(["rating", "frames", *_CLASS_FIGURES], rows)


def _by_plot(results: Results) -> str:
    plots = [{label.plot for label in scored.labels if label.plot} for scored in results.seeds]
    rows = [
        [
            plot,
            results.seeds[0].agreement(plot).count,
            *(results.figure(name, plot) for name in _PLOT_FIGURES),
            results.over_seeds(partial(Scored.plot_day_error, plot=plot)),
            results.over_seeds(partial(Scored.coverage, plot=plot)),
        ]
        for plot in sorted(set.intersection(*plots))
    ]
    columns = ["plot", "frames", *_PLOT_FIGURES, "plot_day_error", "interval_coverage"]
    return markdown_table(columns, rows)


def _scores_csv(results: Results) -> str:
    rows = (
        (str(label.path), label.plot, scored.seed, label.rating, round(score, 3), verdict)
        for scored in results.seeds
        for label, score, verdict in zip(
            scored.labels,
            scored.scores.tolist(),
            to_ratings(scored.scores, scored.scale).tolist(),
            strict=True,
        )
    )
    return "".join(csv_chunks(["file", "plot", "seed", "rating", "score", "model_rating"], rows))


def _escaped(text: str) -> str:
    return re.sub(r"[\\|<*`\[]", r"\\\g<0>", " ".join(text.split()))
