import pytest
import typer

from app.cli.forecast import read_numbers
from tests.cli.running import dataset_count
from tests.deployment import ok, sqlite_only


@pytest.mark.parametrize("text", ["1 -2.5 30", "1,-2.5,30", "1, -2.5, 30,", "1，-2.5，3e1"])
def test_numbers_are_read_as_people_type_them(text):
    assert read_numbers(text) == [1, -2.5, 30]


@pytest.mark.parametrize("text", ["1,234 1,300", "1,,3", "1 nan", "1 2 --horizn 3"])
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(typer.BadParameter):
        read_numbers(text)


@sqlite_only
def test_typed_numbers_get_the_apis_forecast(api, shell):
    request = {"series": [{"values": [3, -1, 4, 6]}], "horizon": 2, "coverage": 0.8}

    answer = shell.json("forecast", 3, -1, 4, 6, "--horizon", 2, "--coverage", 0.8)

    assert answer == ok(api.post("/v1/forecasts", json=request))


@sqlite_only
def test_a_file_is_forecast_in_order_of_time_like_a_stored_model_and_not_kept(api, shell):
    table = "year,pupils\n2024,481\n2023,470\n2022,446\n2021,431\n2020,412\n"
    model = api.train(api.upload(table.encode()), target="pupils", task="forecast", algorithm=None)
    before = dataset_count(api), ok(api.get("/v1/models"))["total"]

    from_file, _ = shell.run("forecast", shell.write("pupils.csv", table))

    assert from_file == shell.run("forecast", model["model"])[0]
    period, value, *_ = from_file.splitlines()[3].split()
    assert period == "2025" and 481 < float(value) < 510
    assert (dataset_count(api), ok(api.get("/v1/models"))["total"]) == before


@sqlite_only
def test_an_unclear_source_or_column_is_named(shell):
    marks = shell.write("marks.csv", "boys,girls\n3,5\n9,4\n6,8\n")

    assert "no file or model 'absent.csv'" in shell.run("forecast", "absent.csv", exits=1)[1]
    assert "--target: 'boys', 'girls'" in shell.run("forecast", marks, exits=1)[1]
