"""Pages and figures, which read results and compute no statistics."""

from regimecast.reports.backtest import backtest_page
from regimecast.reports.comparison import comparison_page
from regimecast.reports.figures import FIGURES, figure
from regimecast.reports.fit import fit_card, fit_page
from regimecast.reports.study import study_page
