"""Errors, split by whose move it is next."""


class SteadError(Exception):
    """The base of every error that Stead raises on purpose.

    Attributes:
        code: A stable name for the cause. Programs may branch on it.
        message: The cause, in words.
        next_step: What to do about it.
    """

    code = "error"
    next_step = "Run `stead doctor` for details."

    def __init__(
        self, message: str, *, code: str | None = None, next_step: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.next_step = next_step or self.next_step

    def __str__(self) -> str:
        return f"{self.message} {self.next_step} [{self.code}]"


class InvalidInput(SteadError, ValueError):
    """The caller passed something that cannot be used. Nothing was written."""

    code = "invalid_input"
    next_step = "Correct it and try again."


class NotFound(SteadError, LookupError):
    """The thing does not exist, or belongs to another owner."""

    code = "not_found"
    next_step = "Check the name or id."


class Conflict(SteadError):
    """The request was based on a state that no longer holds. Nothing was written."""

    code = "conflict"
    next_step = "Read the current state and try again."


class ToolError(SteadError):
    """Raised by a tool to say that it failed and that nothing happened.

    The model is shown the message. Do not raise it once an effect may have taken place.
    """

    code = "tool_failed"
    next_step = "Nothing happened, so it is safe to try again."

    def __str__(self) -> str:
        return self.message


class CallFailed(SteadError):
    """A call made through `ToolContext.call` did not succeed.

    Attributes:
        status: `failed`, `invalid`, `denied`, `rejected`, `expired`, `skipped` or `unknown`.
    """

    code = "call_failed"
    next_step = "Read its status before you call it again."

    def __init__(self, message: str, *, status: str = "failed") -> None:
        super().__init__(message)
        self.status = status

    def __str__(self) -> str:
        return self.message


class NotPermitted(ToolError):
    """A plugin asked its host for something that the user has not approved."""

    code = "not_permitted"
    next_step = "Declare it among the plugin's permissions, and update the plugin."
