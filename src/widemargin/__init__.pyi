from . import kernels
from .estimators.classifiers import SVC, NuSVC
from .estimators.novelty import SVDD, OneClassSVM
from .estimators.regressors import SVR, NuSVR

__all__ = ["SVC", "SVDD", "SVR", "NuSVC", "NuSVR", "OneClassSVM", "kernels"]
