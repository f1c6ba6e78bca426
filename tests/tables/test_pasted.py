import pytest

from app.infra.errors import InvalidInputError
from app.tables.pasted import read_pasted_series

VALUES = {"values": [412, 431.5, -7]}
YEARS = VALUES | {"periods": ["2021", "2022", "2023"]}
AS_PASTED = {
    "412\n431.5\n-7\n": VALUES,
    "\npupils\r\n412\r\n431.5\r\n−7": VALUES,
    "412, 431.5, -7": VALUES,
    "412,431.5,-7": VALUES,
    "412 431.5 -7": VALUES,
    "412\t431.5\t-7": VALUES,
    "４１２，４３１.５，-７": VALUES,
    "412; 431,5; -7": VALUES,
    "年份\t人数\n2021\t412\n2022\t431.5\n2023\t-7": YEARS,
    "year,pupils\n2021,412\n2022,431.5\n2023,-7": YEARS,
    "2021;412\n2022;431,5\n2023;-7": YEARS,
    "2021 412\n2022, 431.5\n2023   -7": YEARS,
    "2021\t2022\t2023\n412\t431.5\t-7": YEARS,
    "year\t2021\t2022\t2023\npupils\t412\t431.5\t-7": YEARS,
    "2021;1,234\n2022;12,5": {"values": [1.234, 12.5], "periods": ["2021", "2022"]},
    "70 kg, 71.5 kg": {"values": [70, 71.5]},
    "25.500; 7,5": {"values": [25500, 7.5]},
    "70 kg\n71.5 kg": {"values": [70, 71.5]},
    "Fall 2021 1,234.5\nSpring 2022\t91%": {
        "values": [1234.5, 91],
        "periods": ["Fall 2021", "Spring 2022"],
    },
}
REFUSED = {
    "1,234\n1,300": "Line 1: '1,234' could be one number, or",
    "1,50\n2,60": "Line 1: '1,50' could be one number, or",
    "2021\t1,234\n2022\t1,300": "Line 1: '1,234' could be read with either",
    "412\n\n446": "Line 2 lacks",
    "2021\t412\n2022\t\n2023\t446": "Line 2 lacks",
    "2021\t412\n2022\t": "Line 2 lacks",
    "2021\tn/a\n2022\t431\n2023\t446": "Line 1 lacks",
    "412\n0x1f": "Line 2: '0x1f' is not a number",
    "70 kg\n71 kg\n500 g": "Line 3: '500 g' has a unit that",
    "412 1e999": "Value 2: inf is not a finite number",
    "2021 412 5\n2022 431 6": "Line 1 has more than two columns",
    " \n": "Value 1 lacks",
}


@pytest.mark.parametrize(("text", "series"), AS_PASTED.items())
def test_a_series_is_read_as_it_was_meant(text, series):
    assert read_pasted_series(text) == (series["values"], series.get("periods"))


@pytest.mark.parametrize(("text", "start"), REFUSED.items())
def test_what_could_be_misread_is_refused_with_the_cause(text, start):
    with pytest.raises(InvalidInputError) as refusal:
        read_pasted_series(text)
    assert refusal.value.detail.startswith(start)
