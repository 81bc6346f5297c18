import chart
from PIL import Image

PAGE = """
| Workload | Rows |
|---|--:|
| other | 3 |

| Workload | Rows | Fit, s | Fastest peer, s | Ratio | Predict, s | Ratio |
|---|--:|--:|--:|--:|--:|--:|
| slow | 9 | 2 | Snap ML 1.5 | 0.8x | 1 | 9.0x |
| fast | 9 | 0.1 | intelex 4 | **40.0x** | 1 | 7.0x |

| Workload | Fit, s | Fastest peer, s | Ratio |
|---|--:|--:|--:|
| later | 1 | intelex 2 | 2.0x |
"""


def drawn_from(folder):
    with Image.open(folder / "speed.png") as picture:
        return picture.info["Description"]


def test_the_chart_is_of_the_first_table_s_fits(tmp_path):
    fits = chart.read_fits(PAGE)
    assert fits == [("slow", "2", "Snap ML", "1.5", 0.8), ("fast", "0.1", "intelex", "4", 40)]
    (tmp_path / "speed.md").write_text(PAGE)
    chart.main(tmp_path)
    assert drawn_from(tmp_path) == repr(fits)


def test_the_chart_is_current():
    fits = chart.read_fits((chart.DOCS / "speed.md").read_text("utf-8"))
    assert drawn_from(chart.DOCS) == repr(fits), "Run python benchmarks/chart.py."
