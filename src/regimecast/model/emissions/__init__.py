"""What is observed in each regime, one family a file. A spec's `noise` names a line of the table."""

from regimecast.model.emissions.base import Emission
from regimecast.model.emissions.categorical import Categorical
from regimecast.model.emissions.joint import JointNormal, JointStudentT
from regimecast.model.emissions.normal import Normal
from regimecast.model.emissions.positive import Gamma, Poisson
from regimecast.model.emissions.skewed_t import SkewedT
from regimecast.model.emissions.student_t import StudentT

EMISSIONS: dict[str, type[Emission]] = {
    "normal": Normal,
    "student-t": StudentT,
    "skewed-t": SkewedT,
    "poisson": Poisson,
    "gamma": Gamma,
    "categorical": Categorical,
}
JOINT_EMISSIONS: dict[str, type[Emission]] = {"normal": JointNormal, "student-t": JointStudentT}
