from . import kernels, plots, preparation, spam, workflows
from .estimators.bagging import BaggedSVC, BaggedSVR
from .estimators.classifiers import SVC, NuSVC
from .estimators.linear import LinearSVC, LinearSVR
from .estimators.multiple.estimators import MultipleKernelSVC, MultipleKernelSVR
from .estimators.novelty import SVDD, OneClassSVM
from .estimators.regressors import SVR, NuSVR
from .estimators.search.estimators import SVCCV, SVRCV
from .formats.model_file import load, save
from .formats.reading import read_data

__all__ = [
    "SVC",
    "SVCCV",
    "SVDD",
    "SVR",
    "SVRCV",
    "BaggedSVC",
    "BaggedSVR",
    "LinearSVC",
    "LinearSVR",
    "MultipleKernelSVC",
    "MultipleKernelSVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "kernels",
    "load",
    "plots",
    "preparation",
    "read_data",
    "save",
    "spam",
    "workflows",
]
