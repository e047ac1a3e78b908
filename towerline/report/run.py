"""The report step: one page and one summary from a run's artifacts, whatever its verdict."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

import jinja2

from towerline.features.slices import Slices
from towerline.gate.evaluation import Evaluation
from towerline.gate.verdict import Verdict
from towerline.inputs import Inputs
from towerline.learning.record import Record
from towerline.report import charts, classification
from towerline.report.classification import Classification
from towerline.settings import format_duration
from towerline.tables.summary import Summary
from towerline.text.encoder import Encoder
from towerline.weights import Card

HEADLINES = {
    "personalized": "The personalized model passed the gate",
    "content": "Only the content model passed the gate",
    "none": "Nothing passed the gate",
}
SCORERS = {
    "feed": "Candidate",
    "champion": "Champion",
    "retrieval": "Towers alone",
    "trending": "Trending",
    "content": "Content model",
    "random": "Random",
}


@dataclass(frozen=True)
class Report:
    html: str
    markdown: str
    classification: Classification | None
    """None when no user could be judged."""


def run(
    inputs: Inputs,
    weights: Path,
    gate: Path,
    *,
    previous: Path | None = None,
    releases: Mapping[int, Verdict] = MappingProxyType({}),
    step_seconds: Mapping[str, float] = MappingProxyType({}),
) -> Report:
    """Report on the `weights` that were judged, from the `gate` step's output.

    `previous` is the serving release's snapshot, and `releases` has the verdicts of earlier releases by version.
    """
    verdict, evaluation = Verdict.read(gate), Evaluation.read(gate)
    fits = {part: Record.read(weights / part) for part in ("towers", "ranker") if (weights / part).exists()}
    trend = [*sorted(releases.items()), (max(releases, default=0) + 1, verdict)]
    facts = {
        "headline": HEADLINES[verdict.kind],
        "names": SCORERS,
        "verdict": verdict,
        "evaluation": evaluation,
        "card": Card.read(weights),
        "slices": Slices.read(weights) if (weights / "slices.json").exists() else None,
        "encoder": Encoder.read(inputs.text / "encoder"),
        "summary": Summary.read(inputs.snapshot),
        "previous": Summary.read(previous) if previous else None,
        "counts": json.loads((inputs.observations / "counts.json").read_bytes()),
        "fits": fits,
        "learning": {part: _learning_curve(fit) for part, fit in fits.items()},
        "trend": trend,
        "trend_chart": _trend_chart(trend),
        "step_seconds": step_seconds,
    }
    return Report(
        html=_templates(autoescape=True).get_template("report.html").render(facts),
        markdown=_templates(finalize=_as_markdown_text).get_template("summary.md").render(facts),
        classification=classification.of(evaluation.curve, evaluation.k) if evaluation.curve else None,
    )


def _learning_curve(fit: Record) -> charts.Lines | None:
    return charts.lines(
        {
            "Training": [(row.epoch, row.loss) for row in fit.epochs],
            "Held out": [(row.epoch, row.held_out_loss) for row in fit.epochs],
        }
    )


def _trend_chart(trend: list[tuple[int, Verdict]]) -> charts.Lines | None:
    series = {
        SCORERS[scorer]: [(version, verdict.metrics.get(f"{scorer}_ndcg")) for version, verdict in trend]
        for scorer in ("feed", "trending")
    }
    return charts.lines(series, from_zero=True)


def _templates(**escaping: Any) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("towerline.report"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **escaping,
    )
    templates.globals["axis_around"] = charts.Axis.around
    templates.filters.update(
        number=lambda value, form=".3f": "\N{EN DASH}" if value is None else format(value, form),
        time=lambda moment: f"{moment:%Y-%m-%d %H:%M} UTC" if moment else "\N{EN DASH}",
        duration=format_duration,
    )
    return templates


def _as_markdown_text(value: object) -> str:
    """One line on which nothing is markup. Entities, unlike backslashes, work in every Markdown dialect."""
    return re.sub(r"[\\`*_\[\]<>|&~#$]|:(?=//)", lambda found: f"&#{ord(found[0])};", " ".join(str(value).split()))
