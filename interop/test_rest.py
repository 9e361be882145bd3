"""The REST API, driven by curl and by PyPI's pymqrest."""

import json
from typing import Any

import pytest
from pymqrest import BasicAuth, EnsureAction, LTPAAuth, MQRESTCommandError, MQRESTSession

from queue_manager import (
    NAME,
    QUEUE,
    drain,
    finish,
    kill_primary,
    polling,
    put,
    run,
    running,
    wait_for_reader,
)
from web_site import Web

CURL_TIMED_OUT = 28


def curl(web: Web, method: str, path: str, *more: str) -> list[str]:
    options = ["--silent", "--show-error", "--noproxy", "*", "--cacert", str(web.certificate)]
    options += ["-H", "ibm-mq-rest-csrf-token;", "-X", method]
    return ["curl", *options, *more, f"{web.url}/ibmmq/rest/v3/{path}"]


def message(web: Web, method: str, query: str = "", *more: str) -> list[str]:
    path = f"messaging/qmgr/{NAME}/queue/{QUEUE}/message{query}"
    return curl(web, method, path, "--user", f"{web.user}:{web.password}", *more)


def test_curl_puts_browses_and_gets(web: Web) -> None:
    text = ["-H", "Content-Type: text/plain;charset=utf-8", "--data-binary", "grüß dich"]
    assert run(*message(web, "POST", "", *text, "-w", "%{http_code}")) == "201"
    assert run(*message(web, "GET")) == "grüß dich"
    assert drain() == ["grüß dich"]
    put(["by the MQI"])
    assert run(*message(web, "DELETE")) == "by the MQI"
    assert run(*message(web, "DELETE", "", "-w", "%{http_code}")) == "204"


def test_curl_waits_for_a_message(web: Web, is_killed: bool) -> None:
    with running(*message(web, "DELETE", "?wait=60000")) as getter:
        wait_for_reader(getter)
        if is_killed:
            kill_primary()
        put(["awaited"])
        assert finish(getter) == "awaited"


def test_curl_that_gives_up_takes_nothing(web: Web) -> None:
    with running(*message(web, "DELETE", "?wait=600000", "--max-time", "1")) as getter:
        finish(getter, code=CURL_TIMED_OUT)
    put(["kept"])
    assert next(filter(None, (drain() for _ in polling("the message")))) == ["kept"]


def test_curl_logs_in_and_out(web: Web) -> None:
    jar = str(web.certificate.with_name("cookies"))
    login = json.dumps({"username": web.user, "password": web.password})
    run(*curl(web, "POST", "login", "-c", jar, "-H", "Content-Type: application/json", "-d", login))
    listed = json.loads(run(*curl(web, "GET", "admin/qmgr", "-b", jar)))
    assert listed == {"qmgr": [{"name": NAME, "state": "running"}]}
    run(*curl(web, "DELETE", "login", "-b", jar))
    refused = json.loads(run(*curl(web, "GET", "admin/qmgr", "-b", jar)))
    assert refused["error"][0]["msgId"] == "MQWB0112E"


@pytest.fixture(params=[BasicAuth, LTPAAuth])
def session(
    web: Web, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> MQRESTSession:
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(web.certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    credentials = request.param(web.user, web.password)
    return MQRESTSession(f"{web.url}/ibmmq/rest/v2", NAME, credentials=credentials)


def test_pymqrest_manages_a_queue(session: MQRESTSession) -> None:
    wanted: dict[str, Any] = {"max_queue_depth": 9, "description": "It's mine"}
    actions = [session.ensure_qlocal("mine", wanted).action for _ in range(2)]
    assert actions == [EnsureAction.CREATED, EnsureAction.UNCHANGED]
    assert session.ensure_qlocal("mine", {"max_queue_depth": 8}).action == EnsureAction.UPDATED
    assert "MAXDEPTH(8)" in run("runmqsc", NAME, stdin="DISPLAY QLOCAL('mine') MAXDEPTH")

    put(["one"])
    [busy] = session.display_queue(where="current_queue_depth GT 0")
    assert (busy["queue_name"], busy["current_queue_depth"]) == (QUEUE, 1)

    session.delete_qlocal("mine")
    with pytest.raises(MQRESTCommandError, match="2085"):
        session.display_queue("mine")


def test_pymqrest_knows_every_attribute_that_is_shown(session: MQRESTSession) -> None:
    """It raises on any that it does not. Of the other types, it lacks some of IBM's own."""
    for kind in "queue", "qstatus", "channel", "listener", "namelist", "process", "topic", "conn":
        assert getattr(session, f"display_{kind}")("*"), kind
    assert session.display_qmgr()
    assert session.display_qmstatus()
