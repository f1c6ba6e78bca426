import pytest

from app.services.reports.measures import figure


@pytest.mark.parametrize(
    ("metric", "value", "written"),
    [
        ("mae", 1.6249, "1.62"),
        ("mae", 123456.7, "123,457"),
        ("mae", 0.000012345, "1.23e-05"),
        ("mae", 0.0, "0"),
        ("mae", None, "–"),
        ("bias", -5.9e-17, "0"),
        ("bias", -0.3771, "-0.38"),
        ("r2", -6.8e-5, "0"),
        ("r2", 0.8084, "0.808"),
        ("accuracy", 0.825, "82.5%"),
        ("accuracy", 0.9999, "over 99.9%"),
        ("accuracy", 1.0, "100%"),
    ],
)
def test_figures_are_rounded_for_reading(metric, value, written):
    assert figure(metric, value, mae=4.65) == written
