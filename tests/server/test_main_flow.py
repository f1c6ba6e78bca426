import stat

from tests.deployment import STUDENT, ok


def test_upload_train_predict_restart_and_get_the_same_answer(deployment):
    api = deployment.serve()
    version = api.train(api.upload(), model="maths", algorithm="grnn", id_column="student_id")
    answer = api.predict("maths", [{**STUDENT, "student_id": "0007"}])

    assert version["aliases"] == ["production"]
    assert version["metrics"]["rmse"] < 0.6 * version["baseline"]["rmse"]
    (prediction,) = answer["predictions"]
    assert prediction["id"] == "0007"
    assert 62 < prediction["value"] < 80
    assert prediction["interval"]["low"] < prediction["value"] < prediction["interval"]["high"]
    assert api.get("/docs").is_success

    api.process.terminate()
    assert api.process.wait(30) == 0
    again = deployment.serve()

    assert again.key == api.key
    assert again.predict("maths", [{**STUDENT, "student_id": "0007"}]) == answer
    assert ok(again.get("/v1/models/maths/versions/1")) == version
    data = deployment.folder / "data"
    assert stat.S_IMODE(data.stat().st_mode) == 0o700
    assert stat.S_IMODE((data / "admin.key").stat().st_mode) == 0o600
    assert api.key not in api.process.log.read_text()
