"""The pull's work, in this process, against each way in which a SIS may behave."""

import itertools
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from app.infra.errors import ScorecastError
from app.services.gradebooks.pull import PullInputs, pull_table
from app.services.gradebooks.schemas import PullArguments
from app.services.gradebooks.sis import client
from tests.services.gradebooks.building import Built, access_to
from tests.services.gradebooks.school import START
from tests.services.gradebooks.sis import FakeSis


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The client's clock moves only when it waits."""
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=lambda: sum(waits))
    monkeypatch.setattr(client, "time", clock)
    return waits


def pulled(sis, connection=None, **options):
    request = PullArguments(connection="", target="Final exam", **options)
    inputs = PullInputs(request, access_to(sis, **connection or {}))
    return pull_table(inputs, lambda share: None).open().rows()


def at(table, *answers, offset=None):
    """Gives these answers to the first calls for a table."""
    answers = iter(answers) if isinstance(answers[0], tuple | str) else answers[0]

    def intercept(call):
        is_page = offset is None or call.query.get("offset") == str(offset)
        return next(answers, None) if call.path.endswith(table) and is_page else None

    return intercept


@pytest.mark.parametrize(
    "quirks",
    [
        {"page_cap": 7},
        {"page_cap": 12, "gives_totals": False},
        {"page_cap": 7, "gives_totals": False, "link_base": ""},
        {"page_cap": 50, "lists_by_class": False},
        {"calls_per_token": 1},
        {"version": "1.1", "expires_in": None},
    ],
    ids=str,
)
def test_any_way_of_paging_gives_the_bundles_rows(school, sis, quirks):
    vars(sis).update(quirks)
    assert pulled(sis) == Built(school).rows
    assert any("cursor" in call.query for call in sis.calls) == ("link_base" in quirks)


@pytest.mark.parametrize("path", ["/", "/ims/oneroster", "/ims/oneroster/rostering/v1p2/"])
def test_the_base_address_may_be_given_in_any_usual_form(sis, path):
    assert len(pulled(sis, {"base_url": sis.url + path, "client_auth": "body"})) == 36
    assert "authorization" not in sis.calls[0].headers


def test_only_what_is_needed_is_asked_for(school, sis):
    sis.load(school.add_class("maths", START["old"], course="Maths"))
    pulled(sis, course=["English"])
    assert not any("maths" in call.path or "demographics" in call.path for call in sis.calls)
    assert {c.query["fields"] for c in sis.calls if "users" in c.path} == {"sourcedId,status"}
    (token,) = sis.tokens.values()
    assert [s.rpartition("/")[2] for s in token["scopes"]] == [
        "roster.readonly",
        "gradebook.readonly",
    ]


def test_a_class_id_is_text_in_an_address(school, sis):
    sis.load(school.add_class("a?b#c d", START["old"]).add_class("..", START["old"]))
    assert pulled(sis) == Built(school).rows
    assert not any(call.path.endswith("v1p2/results") for call in sis.calls)


def test_the_token_goes_to_no_other_server(school, sis):
    with FakeSis(school) as other:
        sis.page_cap, sis.link_base = 10, other.url
        assert pulled(sis) == Built(school).rows
        sis.intercept = at("classes", (302, {"Location": other.url}, {}))
        with pytest.raises(ScorecastError, match="Redirects are not followed"):
            pulled(sis)
        assert other.calls == []


def test_it_waits_as_asked_and_otherwise_longer_each_time(school, sis, waits):
    in_a_minute = formatdate(time.time() + 60, usegmt=True)
    sis.intercept = at(
        "results",
        (500, {}, b"<html>"),
        "drop",
        (429, {"Retry-After": "soon"}, {}),
        (429, {"Retry-After": 7}, {}),
        (503, {"Retry-After": in_a_minute}, {}),
    )
    assert pulled(sis) == Built(school).rows
    assert waits == pytest.approx([0.5, 1, 2, 7, 60], rel=0.25)
    assert waits[3] == 7


def test_a_token_is_renewed_before_it_expires(sis):
    sis.expires_in = "100"
    sis.intercept = at("lineItems", (429, {"Retry-After": 95}, {}))
    pulled(sis)
    used = [call.headers["authorization"] for call in sis.calls if "lineItems" in call.path]
    assert used[:2] == ["Bearer token-0", "Bearer token-1"]


def test_a_list_that_changes_while_it_is_read_is_read_again(school, sis):
    def withdraw(call):
        if call.path.endswith("enrollments") and call.query["offset"] == "10":
            sis.tables["enrollments"].pop("e-old-0", None)

    sis.page_cap, sis.intercept = 10, withdraw
    school.remove("enrollments", lambda row: row["sourcedId"] == "e-old-0")
    assert pulled(sis) == Built(school).rows


@pytest.mark.parametrize(
    "quirk",
    [
        lambda call: "sort" in call.query and (400, {}, {}),
        lambda call: call.path.endswith("users") and (403, {}, {}),
        lambda call: call.query.get("offset", "0") != "0" and (404, {}, {}),
        lambda call: call.query.pop("offset", None) and None,
    ],
    ids=["no sorting", "no users", "no page past the end", "no paging"],
)
def test_a_plainer_server_will_do(school, sis, quirk):
    sis.intercept = quirk
    assert pulled(sis) == Built(school).rows


@pytest.mark.parametrize(
    ("table", "offset", "answer", "code"),
    [
        ("results", 10, (500, {}, {}), "sis_unavailable"),
        ("results", 10, (429, {}, {}), "sis_unavailable"),
        ("results", 10, (429, {"Retry-After": 86400}, {}), "sis_unavailable"),
        ("results", 10, (404, {}, {}), "sis_incomplete"),
        ("users", 10, (403, {}, {}), "sis_incomplete"),
        ("results", 10, (200, {}, {"results": []}), "sis_incomplete"),
        ("results", 10, (200, {}, b'{"results": [{"sour'), "sis_invalid_answer"),
        ("results", 0, (200, {}, {"results": [None]}), "sis_invalid_answer"),
        ("classes", 0, (200, {}, b"<html>Sign in</html>"), "sis_invalid_answer"),
        ("classes", None, (200, {}, {"classes": [{"sourcedId": "again"}]}), "sis_incomplete"),
        ("classes", 0, (401, {}, {}), "sis_refused"),
        ("lineItems", 0, (403, {}, {}), "sis_refused"),
        ("token", None, (200, {}, {"access_token": "two\r\nlines"}), "sis_sign_in_failed"),
    ],
)
def test_a_lasting_fault_fails_the_pull_after_a_few_tries(sis, waits, table, offset, answer, code):
    sis.page_cap, sis.intercept = 10, at(table, itertools.repeat(answer), offset=offset)
    with pytest.raises(ScorecastError) as failure:
        pulled(sis)
    assert failure.value.code == code
    assert sum(waits) < 600


def test_the_guard_holds_when_the_job_runs(sis):
    request = PullArguments(connection="", target="Final exam")
    with pytest.raises(ScorecastError, match="SCORECAST_OUTBOUND_HOSTS"):
        pull_table(PullInputs(request, access_to(sis, hosts="")), lambda share: None)
    assert sis.calls == []
