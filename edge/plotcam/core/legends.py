"""The legend in a header of ratings, as in `IDC (1=dead, 9=green)`, and which way it runs."""

import re
from typing import NamedTuple

_NUMBER = r"(?<![\d.])(?P<number>100|10|\d)(?!\.?\d) ?%?"
_LABEL = r"(?P<label>[^\W\d_][^\d,;=:()|]*)"
_NUMBER_FIRST = re.compile(rf"{_NUMBER} ?[=:] ?{_LABEL}")
_LABEL_FIRST = re.compile(rf"{_LABEL}[=:] ?{_NUMBER}")
_WITHOUT_SIGN = re.compile(rf"{_NUMBER}[-\N{{EN DASH}} (_]+{_LABEL}")

_SYMPTOM = r"wilt|chloro|yellow|necro|symptom|damage|injur|stress"
_NO_SYMPTOM = re.compile(rf"\b(?:no|not|non|without)[- ](?:visible )?(?:{_SYMPTOM}|idc)\w*")
_NEGATED = re.compile(r"\b(?:no|not|non|least|less)[- ]\w")
_HEALTHY = re.compile(
    r"\b(?:none|no|green|healthy|best|good|excellent|turgid|tolerant|resistant)\b"
)
_SICK = re.compile(rf"\b(?:dead|death|dying|severe|worst|bad|poor|susceptible|{_SYMPTOM})")
_NOT_RATED = re.compile(r"missing|no data|not rated|n/?a\b")
_HIGH_IS_HEALTHY = re.compile(
    r"\b(?:high(?:er)?\W+(?:is )?(?:better|best|good|healthier|greener)"
    r"|low(?:er)?\W+(?:is )?(?:worse|worst|bad))\b"
)


class Legend(NamedTuple):
    labels: dict[int, str]
    says_high_is_healthy: bool  # in words, as in `higher is better`

    def is_reversed(self, low: int, high: int) -> bool | None:
        """Whether `high` is the healthy end. None if the words do not tell, or disagree."""
        at_low, at_high = (_is_healthy(self.labels.get(end, "")) for end in (low, high))
        signs = {at_high, None if at_low is None else not at_low, self.says_high_is_healthy or None}
        signs.discard(None)
        return signs.pop() if len(signs) == 1 else None


def legend_in(header: str) -> Legend | None:
    text = " ".join(header.casefold().split())
    labels, says_high_is_healthy = _labels(text), bool(_HIGH_IS_HEALTHY.search(text))
    return Legend(labels, says_high_is_healthy) if labels or says_high_is_healthy else None


def _labels(text: str) -> dict[int, str]:
    """`day 3: noon` and `1-5 green leaves` are no legends, so a weak form needs known words."""
    for pattern, known_needed in ((_NUMBER_FIRST, 0), (_LABEL_FIRST, 1), (_WITHOUT_SIGN, 2)):
        labels = _found(pattern, text)
        if len(labels) > 1 and _count_known(labels) >= known_needed:
            return labels
    lone = _found(_NUMBER_FIRST, text)
    return lone if _count_known(lone) else {}


def _found(pattern: re.Pattern[str], text: str) -> dict[int, str]:
    pairs = ((int(match["number"]), match["label"].strip()) for match in pattern.finditer(text))
    return {number: label for number, label in pairs if not _NOT_RATED.match(label)}


def _count_known(labels: dict[int, str]) -> int:
    return sum(_is_healthy(label) is not None for label in labels.values())


def _is_healthy(label: str) -> bool | None:
    label = _NO_SYMPTOM.sub("none", label.replace("_", " "))
    is_healthy, is_sick = bool(_HEALTHY.search(label)), bool(_SICK.search(label))
    return None if is_healthy == is_sick or _NEGATED.search(label) else is_healthy
