from typing import Any

version: str
type_names: list[str]

def reduce(
    name: str,
    x: Any,
    y: Any,
    axis: Any,
    keepdims: bool,
    dtype: Any,
    nan: str,
    where: Any,
    out: Any,
    offsets: Any,
    keys: Any,
    num_keys: int | None,
    sorted: bool,
    empty: float | None,
    check: bool,
    correction: float,
    /,
) -> Any: ...
def result_types(name: str, values: Any, dtype: Any, /) -> list[int]: ...
def wait() -> None: ...
