import json

from tests.deployment import STUDENTS, sqlite_only


def execute(page, operation, fill=lambda block: None):
    """Open a call, fill it in, press Execute, and give the status and the JSON shown."""
    block = page.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    button = block.get_by_role("button", name="Execute")
    button.wait_for()
    fill(block)
    button.click()
    answer = block.locator(".live-responses-table .response").first
    status = int(answer.locator(".response-col_status").inner_text().split()[0])
    return status, json.loads(answer.locator(".highlight-code pre").first.text_content())


@sqlite_only
def test_the_whole_flow_can_be_clicked_through_offline_with_the_examples(deployment, page):
    api = deployment.serve()
    page.goto(f"{api.base_url}/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(api.key)
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".modal-ux .btn-done").click()

    status, from_file = execute(
        page, "upload_dataset", lambda block: block.locator("[type=file]").set_input_files(STUDENTS)
    )
    assert (status, from_file.get("name")) == (201, STUDENTS.name), from_file
    status, dataset = execute(page, "create_dataset_from_rows")
    assert status == 201

    def paste_dataset_id(block):
        body = block.locator("textarea")
        body.fill(body.input_value().replace("DATASET_ID", dataset["id"]))

    status, job = execute(page, "start_training", paste_dataset_id)
    assert status == 202, job
    _, job = execute(page, "get_job", lambda block: block.get_by_placeholder("id").fill(job["id"]))
    assert job["status"] == "succeeded", job
    status, answer = execute(page, "predict")
    assert status == 200, answer
    assert answer["predictions"][0]["id"] == "0501"
    assert execute(page, "get_version")[1]["aliases"] == ["production"]
