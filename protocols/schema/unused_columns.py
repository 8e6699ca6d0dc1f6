"""Columns of a user's table that look as if they set something, and set nothing."""

from pydantic import BaseModel

from gazeforage.protocols.schema.settings import model_in

_OTHER_UNITS = {"_s": ("_ms", "_sec"), "_px": ("_deg",), "_px_s": ("_deg_s",)}


def setting_like(column: str, task: str, settings: type[BaseModel]) -> str | None:
    """Return the setting of a task that a column is named like, such as `window.radius_px`; or None."""
    names = list(settings.model_fields)
    for name, field in settings.model_fields.items():
        if group := model_in(field.annotation):
            names += [f"{name}.{inner}" for inner in group.model_fields]
    return next((name for name in names if column.removeprefix(f"{task}_") in _spellings(name)), None)


def _spellings(setting: str) -> list[str]:
    """Return a setting's name as a column would have it: in its own unit, in another, or in none."""
    name = setting.replace(".", "_")
    spellings = [name]
    for unit, others in _OTHER_UNITS.items():
        if name.endswith(unit):
            stem = name.removesuffix(unit)
            spellings += [stem + other for other in others]
            if "_" in stem:  # one word alone, such as `mask`, may mean many things
                spellings.append(stem)
    return spellings
