"""The options of ``score``."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from longpole._base.arguments import probability
from longpole._base.files import StrPath
from longpole._base.options import option
from longpole._models.options import ValueOptions

if TYPE_CHECKING:
    from longpole._features.fit.run import Fit


@dataclass(frozen=True)
class ScoreOptions(ValueOptions):
    model: "Fit | StrPath"
    data: object
    _: KW_ONLY
    level: float = option("P", "A sample rarer than this is unlikely.", 0.001, check=probability)
