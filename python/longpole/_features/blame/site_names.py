"""What the site calls a target, and what else a probe has noted about it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from longpole._base.sample_file import OstFacts
from longpole._base.wording import listing, printable
from longpole._features.blame.result import RankedMember


def with_site_names(ranking: Sequence[RankedMember], settings: Mapping[str, str]) -> list[RankedMember]:
    def named(one: RankedMember) -> RankedMember:
        facts = OstFacts.in_settings(settings, one.name) if one.by == "target" else None
        return replace(one, **vars(facts)) if facts else one

    return list(map(named, ranking))


def slow_servers(ranking: Sequence[RankedMember]) -> tuple[str, ...]:
    """Those of which several targets were measured, and all are suspects."""
    verdicts: dict[str, list[str]] = {}
    for one in ranking:
        if one.server:
            verdicts.setdefault(one.server, []).append(one.verdict)
    return tuple(server for server, own in verdicts.items() if len(own) > 1 and set(own) == {"suspect"})


def name_of(one: RankedMember) -> str:
    """Such as "lustre-OST000e on oss3", or "target t2"."""
    return printable((one.label or f"{one.by} {one.name}") + f" on {one.server}" * bool(one.server))


def grouped_names(suspects: Sequence[RankedMember], servers: Sequence[str]) -> list[str]:
    """A slow server stands for its targets."""
    whole = [
        printable(f"server {server} ({listing([one.label for one in suspects if one.server == server], 2)})")
        for server in servers
    ]
    return [*whole, *(name_of(one) for one in suspects if one.server not in servers)]


def notes_of(suspects: Sequence[RankedMember]) -> list[str]:
    return [f"{name_of(one)}: {printable('; '.join(one.notes))}." for one in suspects if one.notes]
