"""A training report as lines of text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from widemargin.workflows.train import TrainingReport


def describe(report: "TrainingReport", wanted_picture: bool) -> str:
    model, (rows, features) = report.model, report.data.X.shape
    classes = [str(label) for label in model.classes_]
    settings = [f"{model.kernel} kernel", f"C={model.C:g}"]
    if hasattr(model.kernel_, "gamma"):
        settings.append(f"gamma={model.kernel_.gamma:.4g}")
    margin = f"{model.margin_.min():.4g}"
    if len(model.margin_) > 1:
        margin += f" to {model.margin_.max():.4g}, over {len(model.margin_)} pairs of classes"
    error_rate = "unknown:" if report.error_rate is None else f"{report.error_rate:.2%}"
    lines = {
        "Data": f"{rows:,} rows, {features:,} features ({report.data.description})",
        "Classes": ", ".join(classes[:12])
        + (f" and {len(classes) - 12} more" * (len(classes) > 12)),
        "Model": ", ".join(settings),
        "Error rate": f"{error_rate} {report.method}",
        "Training error": f"{report.training_error_rate:.2%}",
        "Margin width": margin,
        "Support vectors": f"{len(model.support_):,}",
    }
    if wanted_picture:
        lines["Picture"] = str(report.picture or f"none: it needs 2 features, not {features:,}")
    return "\n".join(f"{name + ':':<17}{value}" for name, value in lines.items())
