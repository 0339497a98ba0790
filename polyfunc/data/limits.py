"""How large a table may be."""

MAX_COLUMNS = 5000


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep the ones"
            " that may matter, or transpose the table if its rows are the variables."
        )
