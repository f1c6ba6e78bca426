from tests.deployment import ok, sqlite_only

pytestmark = sqlite_only


def test_versions_are_listed_promoted_and_rolled_back(api, shell, students, model):
    api.train(students, model=model, algorithm="grnn")

    assert shell.run("promote", model, 2)[0] == f"{model}: production is now version 2.\n"
    assert api.predict(model)["version"] == 2
    lines = [line.split() for line in shell.run("models", model)[0].splitlines()]
    assert (lines[2][:3], lines[3][:2]) == (["2", "production", "grnn"], ["1", "linear"])

    assert shell.json("rollback", model)["version"] == 1
    assert api.predict(model)["version"] == 1
    lines = [line.split()[:5] for line in shell.run("models")[0].splitlines()]
    assert [model, "regression", "final", "1", "2"] in lines
    assert shell.json("models", model) == ok(api.get(f"/v1/models/{model}/versions"))
