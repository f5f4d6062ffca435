"""Pages and figures. Reads results and computes no statistics."""

from regimecast.reports.figures import FIGURES, figure
from regimecast.reports.fit import fit_card, fit_page

__all__ = ["FIGURES", "figure", "fit_card", "fit_page"]
