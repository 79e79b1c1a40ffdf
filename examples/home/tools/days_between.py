"""Prints the days between the two dates that the arguments on standard input give."""

import json
import sys
from datetime import date


def main() -> None:
    arguments: dict[str, str] = json.load(sys.stdin)
    try:
        start, end = (date.fromisoformat(arguments[name]) for name in ("start", "end"))
    except ValueError as error:
        sys.exit(f"{error}: write dates as YYYY-MM-DD")
    print((end - start).days)


if __name__ == "__main__":
    main()
