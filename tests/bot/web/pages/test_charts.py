from hypothesis import given
from hypothesis import strategies as st

from pacegate_bot.web.pages.charts import of_samples

NUMBERS = st.floats(-1e300, 1e300)


@given(st.lists(NUMBERS, min_size=1), st.lists(NUMBERS), NUMBERS)
def test_every_value_falls_inside_its_chart_with_a_few_ticks(base, head, threshold):
    chart = of_samples({"samples": {"base": base, "head": head}, "threshold": {"value": threshold}})

    assert all(0 <= chart.y(value) <= 100 for value in base + head)
    assert 2 <= len(chart.ticks) <= 7
    assert min(*base, *head, threshold) < 0 or min(chart.ticks) >= 0
