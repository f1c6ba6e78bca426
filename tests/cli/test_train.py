import os
import pty
import re
import signal
from contextlib import suppress

import pytest

from tests.cli.running import dataset_count
from tests.deployment import SLOW, STUDENTS, eventually, ok, sqlite_only, unique

pytestmark = sqlite_only

LINEAR = ("--algorithm", "linear")


def test_it_reports_the_servers_figures_beside_the_baseline(api, shell):
    name = unique()

    output, errors = shell.run("train", STUDENTS, "--target", "final", "--model", name, *LINEAR)

    version = ok(api.get(f"/v1/models/{name}/versions/production"))
    assert ok(api.get(f"/v1/models/{name}/versions/1/summary"))["headline"] in output
    shown = re.search(r"\(MAE\) +(\S+) +\S+ to \S+ +(\S+)", output)
    expected = [version["metrics"]["mae"], version["baseline"]["mae"]]
    assert list(map(float, shown.groups())) == pytest.approx(expected, rel=0.005)
    assert "Left out student_id" in output
    assert "'homework' is empty" in errors


def test_options_reach_the_server_and_the_class_to_predict_is_not_kept(api, shell):
    table = STUDENTS.read_text().replace("final", "期末")
    past = shell.write("past.csv", table, "gbk")
    coming = shell.write("new.csv", "track,absences,midterm\narts,1,\nscience,2,\narts,3,\n")
    before = dataset_count(api)

    version = shell.json(
        *("train", past, "--target", "期末", "--for", coming, "--pass-mark", 60, *LINEAR),
        *("--encoding", "gbk", "--read", "last_row=201", "--exclude", "track"),
        *("--set", "threshold=0.3", "--type", "absences=number"),
    )

    assert (version["model"], version["threshold"], version["pass_mark"]) == ("期末", 0.3, 60)
    assert [feature["name"] for feature in version["features"]] == ["absences"]
    assert version["rows"]["trained"] == 200
    assert dataset_count(api) == before + 1
    assert "whether “期末” reaches 60 are right" in shell.run("models", "期末", "production")[0]


def test_training_again_keeps_the_question_or_needs_force(api, shell):
    name = api.train(api.upload(), pass_mark=60)["model"]
    counting = "".join(f"arts,no,0,{60 + n},{55 + n}\n" for n in range(30))
    new = shell.write("new.csv", "track,tutoring,absences,homework,midterm\n" + counting)
    again = ("train", "--model", name, "--promote")

    refusal = shell.json(*again, STUDENTS, "--target", "final", exits=1)
    unlike = shell.json("predict", name, new, exits=5)
    shell.run("predict", name, new, "--accept-shift")
    version = shell.json(*again, "--like", "production", "--for", new)

    assert refusal["error"]["code"] == "different_question"
    assert unlike["error"]["code"] == "unlike_training"
    assert (version["pass_mark"], version["aliases"]) == (60, ["production"])
    assert "absences" not in version["known_columns"]


def test_a_sum_is_not_called_a_good_prediction(api, shell):
    marks = [{"a": n, "b": n * 7 % 30, "final": n + n * 7 % 30} for n in range(40)]
    version = api.train(api.upload(marks), features=["a", "b"])

    output, _ = shell.run("models", version["model"], 1)

    assert "Arithmetic, not prediction" in output and "Caution: " in output


def test_a_recipe_brings_its_own_target_and_algorithm(shell):
    yarn = STUDENTS.with_name("yarn-output.csv")

    output, _ = shell.run("train", yarn, "--recipe", "yarn-output", "--model", unique())

    assert "version 1 (grey_nn)" in output and "Forecasts of “yarn_kg_per_head”" in output


def test_a_refusal_and_a_failed_job_differ_and_leave_no_upload(api, shell):
    before = dataset_count(api)
    dates = shell.write("dates.csv", "year,pupils\n2020,1\n2020,2\n2021,3\n2022,4\n")

    refusal = shell.json("train", STUDENTS, "--target", "finl", exits=1)
    shell.run("train", dates, "--target", "pupils", "--time-column", "year", exits=5)

    assert refusal["error"]["code"] == "unknown_column"
    assert "Did you mean 'final'?" in refusal["error"]["detail"]
    assert dataset_count(api) == before


def test_headers_are_printed_as_text(shell):
    table = STUDENTS.read_text().replace("midterm", "[bold]mid[/red]")
    file = shell.write("\x1b[2Jmarks\udcc6.csv", table.replace("track", "tr\x1b[31m\u202eack"))

    output, errors = shell.run("train", file, "--target", "final", "--model", unique(), *LINEAR)

    assert "[bold]mid[/red]" in output
    assert "\\u001b[2Jmarks\\udcc6.csv" in errors
    assert not {"\x1b", "\u202e"} & set(output + errors)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_stopping_cancels_the_job(api, shell, stop):
    name, before = unique(), dataset_count(api)
    params = [f"--param={key}={value}" for key, value in SLOW["params"].items()]
    screen, terminal = pty.openpty()
    process = shell.start(
        *("train", STUDENTS, "--target", "final", "--model", name, "--algorithm", "bp", *params),
        variables={"TERM": "xterm"},
        stderr=terminal,
    )
    os.close(terminal)
    eventually(lambda: b"Training" in os.read(screen, 65536))

    process.send_signal(stop)
    with suppress(OSError):
        while os.read(screen, 65536):
            pass
    os.close(screen)

    assert (process.communicate()[0], process.returncode) == ("", 130)
    (job,) = ok(api.get("/v1/jobs", params={"model": name}))["items"]
    assert job["status"] == "cancelled"
    assert dataset_count(api) == before
