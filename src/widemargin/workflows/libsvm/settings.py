"""svm-train's settings, with its defaults."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    svm_type: str = "c_svc"
    kernel_type: str = "rbf"
    degree: int = 3
    gamma: float = 0.0  # 0 stands for 1 / the largest index
    coef0: float = 0.0
    cost: float = 1.0
    nu: float = 0.5
    epsilon: float = 0.1  # of the regression tube
    cache_size: float = 100.0
    tolerance: float = 1e-3
    shrinking: bool = True
    probability: bool = False
    weights: dict[int, float] = field(default_factory=dict)  # by label, on C-SVC's cost
