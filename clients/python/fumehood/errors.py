"""A program that fails is a result. These are for calls that gave none."""

from typing import Any


class FumehoodError(Exception):
    pass


class ServiceError(FumehoodError):
    """The service was not reached, or the connection was lost."""

    def __init__(self, message: str, may_have_run: bool = True) -> None:
        super().__init__(message)
        self.may_have_run = may_have_run


class Refusal(FumehoodError):
    """The service turned the call down, and nothing ran."""

    def __init__(self, message: str, code: str = "", field: str | None = None) -> None:
        super().__init__(message)
        self.code, self.field = code, field


class InvalidRequest(Refusal):
    pass


class Unauthorized(Refusal):
    pass


class Denied(Refusal):
    pass


class BudgetExhausted(Refusal):
    pass


class NotFound(Refusal):
    pass


class Busy(Refusal):
    pass


class Unavailable(Refusal):
    pass


KINDS: dict[str, type[Refusal]] = {
    **dict.fromkeys(("invalid_request", "too_large", "unsupported_media_type", "conflict"), InvalidRequest),
    **dict.fromkeys(("forbidden", "denied", "approval_timeout"), Denied),
    "unauthorized": Unauthorized,
    "budget_exhausted": BudgetExhausted,
    "not_found": NotFound,
    "busy": Busy,
    "unavailable": Unavailable,
}


def refusal_from(body: dict[str, Any]) -> Refusal:
    error = body["error"]
    return KINDS.get(error["code"], Refusal)(error["message"], error["code"], error.get("field"))
