"""The building blocks of the config schema."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    """A frozen group of settings that refuses unknown keys, wrong types and NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


def setting(default: Any, unit: str, description: str, **bounds: Any) -> Any:
    """Declare one setting; `bounds` are pydantic's (`ge`, `le`, `pattern`, ...)."""
    return Field(default, description=description, json_schema_extra={"unit": unit}, **bounds)


FROM_LIST = BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else value)
Vector = Annotated[tuple[float, float, float], FROM_LIST]
