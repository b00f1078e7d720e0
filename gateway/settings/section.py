"""The base class and the field types that the sections of the settings share."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, FilePath


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise ValueError("a name has 1 to 64 letters, digits, dots, dashes or underscores")
    return name


def _keyword(value: Any) -> Any:
    """Letter case does not matter, and YAML reads a bare `off` as false."""
    return "off" if value is False else value.strip().lower() if isinstance(value, str) else value


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Keyword = BeforeValidator(_keyword)
NotBoolean = BeforeValidator(_not_boolean)
Name = Annotated[str, AfterValidator(_plain_name)]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
UserFile = Annotated[FilePath, BeforeValidator(lambda path: Path(path).expanduser() if isinstance(path, str) else path)]
Share = Annotated[float, Field(ge=0, le=1), NotBoolean]
Seconds = Annotated[float, Field(gt=0, le=86_400), NotBoolean]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )
