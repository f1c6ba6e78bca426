import csv
import io
import re
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from tests.deployment import SLOW, STUDENT, STUDENTS, eventually, ok, unique

EXPORTS = Path(__file__).parents[1] / "fixtures" / "exports"
MID_TERM = EXPORTS.with_name("mid-term")
MARKUP = "<img src=x onerror=alert(1)>"


def gradebook(count, columns, seed):
    """Synthetic marks with Chinese headers, and markup in a header and in the ids."""
    rng = np.random.default_rng(seed)
    ability = rng.normal(65, 12, count)
    marks = (ability[:, None] + rng.normal(0, 4, (count, len(columns)))).round().astype(int)
    lines = (f"<b>{n:03}</b>,{','.join(map(str, row))}" for n, row in enumerate(marks))
    return "\n".join([",".join(["学号", *columns]), *lines])


def ranked_ids(console):
    return [row[0].partition("\n")[2] for row in console.table("Class list")]


def test_a_teacher_goes_from_a_file_to_a_class_list_on_a_phone(console, api):
    page, name = console.page, unique("数学")
    page.set_viewport_size({"width": 360, "height": 740})
    console.sign_in(api.with_role("train").key, "upload")

    past = gradebook(90, ["期中", MARKUP, "测验", "测验", "期末"], seed=0)
    console.drop("past results", "去年.csv", past)
    expect(console.alert).to_contain_text("Number repeated headers")
    console.field("Number repeated headers").check()
    console.button("Read it again").click()
    assert [row[0] for row in console.table("Columns")][1:5] == ["期中", MARKUP, "测验", "测验_2"]
    assert console.fits_the_screen()

    console.field("Column to predict").select_option("期末")
    console.field("Pass mark (optional)").fill("60")
    console.field("Use of 测验").select_option("Leave out")
    console.field("Model name").fill(name)
    console.choose_method("Linear")
    console.drop("This term’s file", "空.csv", "")
    console.shows("空.csv could not be read")
    console.button("Train").click()
    console.shows("This term’s file has not been read")
    console.drop("This term’s file", "今年.csv", gradebook(55, ["期中", MARKUP, "测验"], seed=1))
    console.shows("Using 今年.csv")
    console.button("Train").click()

    console.shows("whether “期末” reaches 60")
    version = ok(api.get(f"/v1/models/{name}/versions/production"))
    assert [feature["name"] for feature in version["features"]] == ["期中", MARKUP]
    assert {row[0] for row in console.table("Columns left out")} == {"学号", "测验", "测验_2"}
    console.shows_plot("Right and wrong answers")
    assert console.fits_the_screen()

    console.link("Score a class").click()
    console.button("Score the file that was given for this term").click()
    shown = ranked_ids(console)
    console.button("Next").click()
    console.shows("51 to 55 of 55")
    shown += ranked_ids(console)
    saved = list(csv.DictReader(io.StringIO(console.download("Download CSV"))))
    risks = [float(row["probability:fail"]) for row in saved]
    assert shown == [row["学号"] for row in saved]
    assert risks == sorted(risks, reverse=True)
    assert console.fits_the_screen()
    assert page.locator("main b, main img").count() == 0


def test_the_keyboard_alone_trains_and_tries_one_student(console, api):
    page, keys, name = console.page, console.page.keyboard, unique()

    def enter(control, text=None):
        console.tab_to(control)
        keys.press("Enter") if text is None else keys.type(text)

    console.skip_galleries()
    # Listening starts in the background, so it must be asked for well before the key press.
    page.on("filechooser", lambda chooser: chooser.set_files(STUDENTS))
    enter(console.field("Key"), f"{api.key}\n")
    enter(console.link("New model").last)
    console.tab_to(console.field("Choose a file of past results"))
    keys.press("Space")
    enter(console.field("Column to predict"), "final")
    enter(console.field("Model name"), name)
    enter(page.get_by_text("More options"))
    enter(console.field("Method"), "Linear")
    enter(console.button("Train"))
    enter(console.link("Try one"))
    for column, cell in STUDENT.items():
        enter(console.field(column), str(cell))
    keys.press("Enter")

    (expected,) = api.predict(name, explain=True)["predictions"]
    console.shows(f"{expected['value']:.3g} final")
    console.shows("{low:.3g} to {high:.3g}".format(**expected["interval"]))
    effects = expected["explanation"]["contributions"]
    ranked = sorted(effects, key=lambda column: -abs(effects[column]))
    assert [row[:2] for row in console.table("Reasons")] == [[c, str(STUDENT[c])] for c in ranked]


def test_a_version_is_trained_again_compared_and_promoted(console, api, students):
    name = api.train(students, exclude=["absences"])["model"]
    console.sign_in(api.key, f"models/{name}/versions")
    console.shows("Nothing to compare yet")
    console.skip_galleries()

    console.link("Train again on the same file").click()
    console.choose_method("GRNN")
    console.button("Train").click()
    console.shows("Version 1 is in use, not this one")
    console.link("Versions").click()

    newer, older = ok(api.get(f"/v1/models/{name}/versions"))["items"]
    assert newer["features"] == older["features"]
    errors = [cell.split()[0] for cell in console.table("Comparison")[1][1:]]
    assert errors == [f"{each['metrics']['mae']:.3g}" for each in (newer, older)]
    console.shows_plot("Predicted against actual")
    console.button("Use version 2").last.click()
    expect(console.button("Use version 1")).to_be_visible()
    assert ok(api.get(f"/v1/models/{name}"))["aliases"] == {"production": 2}
    assert f"<h1>{name}, version 2</h1>" in console.download("Download the model card")


def test_training_again_keeps_what_the_form_has_no_control_for(console, api, students):
    lasting = {"validation": {"folds": 3}, "seed": 7, "columns": {"final": "期末"}}
    passing = {"params": {"spread": 0.5}, "threshold": 0.3}
    first = api.train(students, target="期末", pass_mark=60, algorithm="grnn", **lasting | passing)

    def sent():
        with console.page.expect_request("**/v1/trainings") as request:
            console.button("Train").click()
        console.shows("Version 1 is in use, not this one")
        body = request.value.post_data_json
        return {name: body[name] for name in lasting | passing if name in body}

    address = f"datasets/{students}?model={first['model']}&version=1"
    console.skip_galleries()
    console.sign_in(api.key, address)
    assert sent() == lasting | passing

    console.open(address)
    console.field("Keep seed: 7").uncheck()
    console.field("Pass mark (optional)").fill("")
    console.choose_method("Linear")
    assert sent() == {name: lasting[name] for name in ("validation", "columns")}


def test_a_row_number_is_not_taken_for_the_student_and_the_list_has_names(console, api):
    header, *lines = (EXPORTS / "jiaowu_gb18030.csv").read_text("gb18030").splitlines()
    twice = [f"{n},{line.partition(',')[2]}" for n, line in enumerate(lines * 2, 1)]
    console.skip_galleries()
    console.sign_in(api.key, "upload")
    console.drop("past results", "两学期.csv", "\n".join([header, *twice]))
    console.field("Column to predict").select_option("期末")
    console.field("Model name").fill(unique())
    console.choose_method("Linear")
    console.button("Train").click()
    console.shows("'学号' repeats, so the rows of one id were kept in one fold")

    console.link("Score a class").click()
    console.field("Choose a class’s file").set_input_files(EXPORTS / "jiaowu_gb18030.csv")
    assert "赵云岚\n1 · 0221030101" in ranked_ids(console)


def test_a_model_and_its_file_are_deleted_only_once_that_is_confirmed(console, api):
    page, file = console.page, f"{unique()}.csv"
    dataset = api.upload(filename=file)
    name = api.train(dataset)["model"]

    def delete(button, answer):
        page.once("dialog", lambda dialog: getattr(dialog, answer)())
        console.button(button).click()

    console.sign_in(api.key)
    delete(f"Delete {file}", "accept")
    expect(console.alert).to_contain_text(name)

    console.open(f"models/{name}/versions")
    delete("Delete the model", "dismiss")
    ok(api.get(f"/v1/models/{name}"))
    delete("Delete the model", "accept")
    delete(f"Delete {file}", "dismiss")
    ok(api.get(f"/v1/models/{name}"), 404)
    ok(api.get(f"/v1/datasets/{dataset}"))

    delete(f"Delete {file}", "accept")
    expect(console.button(f"Delete {file}")).to_have_count(0)
    ok(api.get(f"/v1/datasets/{dataset}"), 404)


def test_a_class_with_other_headers_is_matched_and_a_bad_row_is_kept(console, api, model):
    console.sign_in(api.key, f"models/{model}/class")
    lines = [f"s{n},arts,no,4,70,{90 - n}" for n in range(30)]
    header = "student_id,track,tutoring,absences,homework,november"

    console.drop("class’s file", "7b.csv", "\n".join([header, "s99,arts,no,1,70,7o", *lines]))
    console.field("midterm").select_option("november")
    console.button("Score with these").click()

    assert ranked_ids(console) == [*(f"s{n}" for n in reversed(range(30))), "s99"]
    assert "Not scored" in console.table("Class list")[-1]
    console.shows("1 row could not be scored")


def test_a_class_that_is_still_counting_is_refused_with_two_ways_on(console, api):
    past = api.upload(MID_TERM / "absences-so-far.csv")
    name = api.train(past, pass_mark=60)["model"]
    now = (MID_TERM / "absences-so-far-this-term.csv").read_text(encoding="utf-8")
    console.skip_galleries()
    console.sign_in(api.key, f"models/{name}/class")

    console.drop("class’s file", "week-6.csv", now)
    expect(console.alert).to_contain_text("'absences': It averages 3")
    console.button("Score anyway").click()
    console.shows("Don't trust these predictions")
    console.page.go_back()
    console.link("Train a version without them").click()
    console.field("Pass mark (optional)").fill("")
    console.button("Train").click()

    console.shows("It predicts the value of 'final'.")
    assert "absences" in [row[0] for row in console.table("Columns left out")]
    console.button("Use version 2").click()
    expect(console.alert).to_contain_text("which predicts whether 'final' reaches 60")
    console.button("Use it anyway").click()
    eventually(lambda: ok(api.get(f"/v1/models/{name}"))["aliases"] == {"production": 2})


def test_who_needs_help_is_asked_where_nothing_tells_it(console, api):
    rows = [
        {"id": f"s{n}", "sex": "FM"[n % 2], "mark": 40 + n, "final": "AB"[n % 9 + n > 20]}
        for n in range(36)
    ]
    first = api.train(api.upload(rows))
    console.skip_galleries()
    console.sign_in(api.key, f"models/{first['model']}/class")

    console.drop("class’s file", "7b.csv", "id,mark\nlow,42\nhigh,70")
    console.shows("Which “final” needs help?")
    console.field("Sort by the chance of").select_option("B")
    assert ranked_ids(console) == ["high", "low"]

    console.open(f"datasets/{first['dataset']}?model={first['model']}&version=1")
    console.field("Who needs help").select_option("B")
    console.field("Use of sex").select_option("Always use")
    console.button("Train").click()
    console.shows("and flags 'B'.")
    second = ok(api.get(f"/v1/models/{first['model']}/versions/2"))
    assert [feature["name"] for feature in second["features"]] == ["sex", "mark"]


def test_a_file_is_read_again_and_a_failed_training_keeps_its_choices(console, api):
    name = f"{unique()}.csv"
    lines = (f"{n % 3},{n * 7 % 30},{'ab'[n % 2]}" for n in range(30))
    console.sign_in(api.key, "upload")
    console.drop("past results", name, "\n".join(["room,quiz,band", *lines]))

    console.page.get_by_text("Read it differently").click()
    console.page.get_by_text("More ways to read the file").click()
    console.field("Column types: change").select_option("room")
    console.field("Read that column as").select_option("category")
    console.button("Read it again").click()
    console.shows(re.compile(r"room\s+Category"))
    assert [each["name"] for each in ok(api.get("/v1/datasets"))["items"]].count(name) == 1

    # Only one row fails, which is not known until the job reads the rows.
    console.field("Column to predict").select_option("quiz")
    console.field("Pass mark (optional)").fill("0.5")
    console.field("Use of band").select_option("Leave out")
    console.button("Train").click()
    console.shows("No model was made")
    console.button("Go back").click()
    expect(console.field("Pass mark (optional)")).to_have_value("0.5")
    expect(console.field("Use of band")).to_have_value("exclude")


def test_a_training_is_watched_through_an_outage_and_cancelled(console, api, students):
    job = ok(api.send_training(students, **SLOW), 202)
    try:
        console.sign_in(api.key, f"trainings/{job['id']}")
        expect(console.page.get_by_role("progressbar")).to_be_visible()
        console.page.route("**/v1/jobs/**", lambda route: route.abort(), times=1)
        expect(console.alert).to_contain_text("The server did not answer")
        console.button("Try again").click()
        console.button("Cancel").click()

        console.shows("It was cancelled")
        assert api.finish(job)["status"] == "cancelled"
    finally:
        api.post(f"/v1/jobs/{job['id']}/cancel")


def test_each_example_takes_one_click(console, api):
    console.skip_galleries()
    console.sign_in(api.key)

    for recipe in ok(api.get("/v1/recipes"))["items"]:
        console.link("Models").click()
        console.button(f"Try it: {recipe['title']}").click()
        console.shows(re.compile(f"example-{recipe['name']}.*“{recipe['target']['name']}”", re.S))

    console.open("models/example-yarn-output/forecast")
    assert [row[0] for row in console.table("Forecast values")] == ["2000", "2001", "2002"]
    console.shows_plot("Where it is heading")


def test_a_key_is_checked_offered_only_what_it_may_do_and_forgotten(console, api, model):
    page, reader = console.page, api.with_role("predict", models=[model])
    for wrong, message in [("钥匙", "not a key"), ("sc_wrong", "key")]:
        console.field("Key").fill(wrong)
        console.button("Sign in").click()
        expect(console.alert).to_contain_text(message)
    refused = []
    page.on("response", lambda response: response.status == 403 and refused.append(response.url))

    console.sign_in(reader.key)
    page.get_by_role("link", name=model).click()
    console.shows_plot("Predicted against actual, in groups")
    page.reload()
    console.link("Versions").click()
    console.shows("In use")
    assert not re.search("New model|Score a class|Train |Delete", page.inner_text("body"))
    assert refused == []
    assert page.evaluate("localStorage.length + document.cookie.length") == 0

    ok(api.delete(f"/v1/keys/{ok(reader.get('/v1/keys/current'))['id']}"), 204)
    console.link("Models").click()
    expect(console.field("Key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_teacher_with_the_role_score_lists_a_class_and_deletes_it(console, api, model):
    console.page.on("dialog", lambda dialog: dialog.accept())
    console.sign_in(api.with_role("score").key, f"models/{model}/class")

    console.drop("Choose a class’s file", "9A.csv", STUDENTS.read_text())
    console.shows("of 240")
    console.link("Models").click()

    assert [row[0] for row in console.table("Uploaded files")] == ["9A.csv"]
    console.button("Delete 9A.csv").click()
    console.shows("None yet")
