"""Running code in a session, with no model."""


def ran(session, code, language="python", **more):
    """The result of a run that must succeed."""
    turn = session.call_sync("run_code", {"code": code, "language": language, **more})
    assert turn.status == "completed", turn.error
    return turn.text


def failure(session, code, language="python", **more):
    """The result of a run that must fail."""
    turn = session.call_sync("run_code", {"code": code, "language": language, **more})
    assert turn.status == "failed", turn
    return turn.actions[0].result
