"""Prints the current time in the zone that the arguments on standard input name."""

import json
import sys
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def main() -> None:
    zone: str = json.load(sys.stdin)["zone"]
    try:
        print(datetime.now(ZoneInfo(zone)).strftime("%A %Y-%m-%d %H:%M %Z"))
    except (ZoneInfoNotFoundError, ValueError):
        sys.exit(f"unknown time zone {zone!r}: use an IANA name, such as Asia/Tokyo")


if __name__ == "__main__":
    main()
