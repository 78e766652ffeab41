import shutil
import subprocess
from pathlib import Path

RELEASE = Path(__file__).with_name("0.1.0")


def old_site(folder):
    """The configuration of a copy of the release's site, with the cap lifted that kept its job waiting."""
    config = shutil.copytree(RELEASE / "site", folder) / "longpole.toml"
    config.write_text(config.read_text().replace("max_node_hours_per_week = 0", ""))
    subprocess.run(["chmod", "-R", "go-w", folder], check=True)
    return config
