"""A serial monitor's lines, such as "09:14:00.032 -> X:0.26 Y:0.31", as the rows of a table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mfcgpe_dist.recordings.text.cells import best_dialect
from mfcgpe_dist.recordings.text.decoding import whole_lines
from mfcgpe_dist.recordings.units import canonical_unit

_CLOCK = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d(?:[.,:]\d{1,9})?"
_PREFIX = re.compile(rf"^(?:\[({_CLOCK})\]|({_CLOCK}) ?(?:->|→|>))[ \t]*", re.MULTILINE)
_NAMED = re.compile(
    r"(?<![\w.])([^\W\d]\w{0,30}+(?: ?[(\[][^)\]]{1,12}[)\]])?) ?[:=][ \t]*"
    r"([-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?+|nan|-?inf|ovf)(?![:\d])"
    r"(?: ?([^\W\d][\w/^²]{0,8}+)(?! ?[:=(\[]))?"
)


@dataclass(frozen=True)
class SerialLog:
    stamped: bool
    names: tuple[str, ...]  # those before the values, if they have any
    units: tuple[str | None, ...]
    delimiter: str

    def rows(self, text: Iterable[str]) -> Iterator[str]:
        """Line for line, so that a refusal's line number holds."""
        for block in whole_lines(text):
            if self.names:
                yield "\n".join(map(self._row, block.split("\n")))
            else:
                yield _PREFIX.sub(rf"\1\2{self.delimiter}", block)

    def _row(self, line: str) -> str:
        prefix = _PREFIX.match(line)
        stamp = [prefix[1] or prefix[2]] if prefix else []
        pairs = _NAMED.findall(line)
        if [name.lower() for name, *_ in pairs] != [name.lower() for name in self.names]:
            return line[prefix.end() if prefix else 0 :].replace("\t", " ")
        return "\t".join(stamp + [value for _, value, _ in pairs])


def find_serial_log(lines: Sequence[str]) -> SerialLog | None:
    """By some lines from all through a text."""
    if not re.search("[:=]", "".join(lines[len(lines) // 2 :])):
        return None
    stamped = 2 * sum(bool(_PREFIX.match(line)) for line in lines) > len(lines)
    bare = [_PREFIX.sub("", line[:500]) for line in lines]
    # A setting such as "gain=2" beside a row's numbers does not make it such a line.
    named = [
        pairs
        for line in bare
        if (pairs := _NAMED.findall(line)) and not re.search(r"\d[.,]\d", _NAMED.sub("", line))
    ]
    forms = Counter(tuple(name for name, *_ in pairs) for pairs in named).most_common(1)
    if forms and forms[0][1] > max(len(lines) / 2, 4):
        names = forms[0][0]
        example = next(pairs for pairs in named if tuple(name for name, *_ in pairs) == names)
        return SerialLog(stamped, names, tuple(canonical_unit(u) for *_, u in example), "\t")
    if not stamped:
        return None
    # A microcontroller prints no decimal commas.
    commas = 2 * sum("," in line and ";" not in line for line in bare) > len(bare)
    return SerialLog(True, (), (), "," if commas else best_dialect(bare).delimiter)
