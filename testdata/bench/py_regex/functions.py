import re

_CAMPAIGN = re.compile(r"[?&]utm=([^&]+)")


def campaign(url: str) -> str | None:
    match = _CAMPAIGN.search(url)
    return match[1] if match else None
