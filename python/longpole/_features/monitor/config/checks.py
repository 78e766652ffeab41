"""Values that have the right type, and still make no sense."""

from longpole._base.errors import InputError
from longpole._base.units import parse_size, split_time
from longpole._base.wording import suggest
from longpole._features.monitor.config.errors import ConfigError, at_key
from longpole._features.monitor.config.schema import Config, Kernel

# With these, sbatch would not leave exactly one job in this cluster's queue.
_UNUSABLE_OPTIONS = ("--array", "-a", "--clusters", "-M", "--test-only", "--wait", "-W", "--wrap")


def check_values(config: Config) -> None:
    _check_resources(config)
    for position, kernel in enumerate(config.kernel):
        with at_key("kernel", position):
            _check_kernel(kernel, config)


def _check_resources(config: Config) -> None:
    if config.kernel and not config.resource:
        raise ConfigError(("resource",), "it is missing. Add a [[resource]] table with a name.")
    names = [resource.name for resource in config.resource]
    for position, resource in enumerate(config.resource):
        with at_key("resource", position):
            if not resource.name or resource.name in names[:position]:
                raise ConfigError(("name",), "each resource needs a name of its own.")
            if resource.scheduler == "local" and (resource.partition or resource.account or resource.qos):
                raise ConfigError(("scheduler",), 'a partition, account or qos needs scheduler = "slurm".')
            _check_time("max_wait", resource.max_wait)
            with at_key("sbatch_options"):
                _check_sbatch_options(resource.sbatch_options)


def _check_kernel(kernel: Kernel, config: Config) -> None:
    names = [resource.name for resource in config.resource]
    for name in kernel.resources or ():
        if name not in names:
            raise ConfigError(("resources",), f'there is no resource "{name}". {suggest(name, names)}')
    for key in ("nodes", "resources", "directories"):
        if getattr(kernel, key) == ():
            raise ConfigError((key,), "the list is empty. Fill it, or remove the key.")
    _check_time("every", kernel.every)
    if kernel.time_limit is not None:
        _check_time("time_limit", kernel.time_limit)
    with at_key("max_bytes"):
        parse_size(kernel.max_bytes or 0)
    with at_key("sbatch_options"):
        _check_sbatch_options(kernel.sbatch_options)


def _check_time(key: str, time: str) -> None:
    """A bare number is refused, since it would be seconds here and minutes to Slurm."""
    try:
        number, unit = split_time(time)
    except InputError:
        number, unit = 0, None
    if not number or not unit:
        raise ConfigError((key,), f'"{time}" is not a length of time. Write it like "30m", "6h" or "7d".')


def _check_sbatch_options(options: tuple[str, ...]) -> None:
    for option in options:
        if not option.startswith("-") or " " in option.partition("=")[0]:
            raise InputError(f'"{option}" is not one option. Write each like "--constraint=cpu".')
        if (name := option.partition("=")[0] if option.startswith("--") else option[:2]) in _UNUSABLE_OPTIONS:
            raise InputError(f"longpole could not follow a job that was submitted with {name}. Remove it.")
