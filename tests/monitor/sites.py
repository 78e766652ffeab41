"""Configurations for the tests, and a way to tick them on the test bed."""

import json
import sys

from longpole._store import Store

AWKWARD = """it's a "place" $(touch pwned) `x` 100%j;"""


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, default=str)


def shell(script, **more):
    """A kernel of the site's own."""
    return {"command": ["sh", "-c", script], **more}


def gated(folder, name):
    """A kernel that makes NAME.began, and runs until there is a NAME.go."""
    script = 'touch "$0.began"; until [ -e "$0.go" ]; do sleep 0.1; done'
    return {"command": ["sh", "-c", script, folder / name]}


class Site:
    """One resource. Each of the ``custom`` kernels is scheduled unless ``kernels`` is given."""

    def __init__(self, folder, custom=None, kernels=None, alerts=(), hosts=None, **resource):
        folder.mkdir(exist_ok=True)
        self.config, self.store, self.hosts = folder / "longpole.toml", folder / "store", hosts
        document = {
            "version": 1,
            "store": "store",
            "resource": [{"name": "site", "scheduler": "slurm" if hosts else "local", **resource}],
            "kernel": [{"name": name} for name in custom] if kernels is None else kernels,
            "custom": custom or {},
            "alert": list(alerts),
        }
        self.config.write_text("".join(f"{key} = {toml(value)}\n" for key, value in document.items()))

    def argv(self, *arguments, env=()):
        return ["env", *env, sys.executable, "-m", "longpole", *arguments, "--config", self.config, "--json"]

    def tick(self, *arguments, env=()):
        return json.loads(self.hosts.run(*self.argv("tick", *arguments, env=env)))

    def runs(self):
        return Store(self.store).runs()

    def unfinished(self):
        return list((self.store / "jobs").iterdir())


def by_kernel(items):
    return {item["subject"]["kernel"]: item for item in items}
