"""Runs benchmarks, and prints each figure beside its goal as a Markdown table."""

import importlib

import click

SUITES = {
    "speed": ("probe_speed", "model_speed"),
    "accuracy": ("model_accuracy",),
    "check": ("check_accuracy",),
    "cluster": ("cluster", "decisions"),
    "watch": ("watch_accuracy", "watch_speed"),
    "targets": ("slow_targets",),
    "gates": ("gates",),
    "dashboard": ("dashboard_speed",),
    "trace": ("trace_cost",),
    "forecast": ("forecast_speed", "forecast_accuracy"),
    "everyday": ("everyday",),
    "diagnose": ("diagnose_accuracy", "loader_accuracy", "diagnose_logs", "diagnose_speed"),
    "throttle": ("throttle_accuracy",),
    "replay": ("replay_accuracy", "replay_speed"),
}


@click.command(help="Run these suites, by default speed. Use a quiet machine.")
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
def main(suites: tuple[str, ...]) -> None:
    click.echo("| What | Measured | Goal |\n|---|---|---|")
    for suite in suites or ["speed"]:
        for module in SUITES[suite]:
            for row in importlib.import_module(f"benchmarks.{module}").run():
                click.echo(f"| {' | '.join(row)} |")


main()
