"""An answer is checked against its contract before it is read, so that any later exception is our own fault."""

import datetime as dt
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from ingest.transport.http import FeedError

_YEAR_2200_SECONDS = 7_258_118_400
_FAULTS_NAMED = 3


class ContractError(FeedError):
    """The feed's answer is malformed."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"the answer does not follow its contract ({fault:.200})")


def in_living_memory(time: dt.datetime) -> dt.datetime:
    """With no zone, a time is in UTC."""
    if not 1900 <= time.year < 2200:
        raise ValueError(f"{time.year} is no plausible year")
    return time.astimezone(dt.UTC) if time.tzinfo else time.replace(tzinfo=dt.UTC)


Instant = Annotated[dt.datetime, AfterValidator(in_living_memory)]
UnixSeconds = Annotated[float, Field(ge=0, lt=_YEAR_2200_SECONDS)]


class Contract(BaseModel):
    """The fields of an answer that we read. Others are ignored."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def of(cls, answer: Any) -> Self:
        try:
            return cls.model_validate(answer)
        except ValidationError as error:
            # Without the values, which could echo a key.
            faults = [(".".join(map(str, one["loc"])) or "all of it", one["msg"]) for one in error.errors()]
            raise ContractError("; ".join(map(": ".join, faults[:_FAULTS_NAMED]))) from None

    @classmethod
    def each_of(cls, answer: Any) -> list[Self]:
        return [cls.of(item) for item in listed(answer)]


class CamelContract(Contract):
    model_config = ConfigDict(alias_generator=to_camel)


def listed(answer: Any) -> list[Any]:
    if not isinstance(answer, list):
        raise ContractError("it is no list")
    return answer
