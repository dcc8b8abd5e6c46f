"""The options that a site or a user gives for sbatch, in any of the ways that it takes them."""

import re
from dataclasses import dataclass

LETTERS = {
    "a": "array",
    "c": "cpus-per-task",
    "d": "dependency",
    "F": "nodefile",
    "m": "distribution",
    "N": "nodes",
    "n": "ntasks",
    "p": "partition",
    "w": "nodelist",
}
PLACES = ["nodes", "nodelist", "nodefile"]
SHAPES = ["array", "cpus-per-task", "dependency", "distribution", "exclusive", "mincpus"]


@dataclass
class Option:
    words: list[str]

    @property
    def name(self) -> str:
        """The long name, which sbatch lets one cut short."""
        word = self.words[0]
        return word[2:].partition("=")[0] if word.startswith("--") else LETTERS.get(word[1:2], "")

    @property
    def value(self) -> str:
        word = self.words[0]
        joined = word.partition("=")[2] if word.startswith("--") else word[2:]
        return joined or "".join(self.words[1:])

    def means(self, name: str) -> bool:
        return bool(self.name) and name.startswith(self.name)

    @property
    def places_tasks(self) -> bool:
        return self.name.startswith("ntasks") or any(map(self.means, PLACES))

    @property
    def is_shape(self) -> bool:
        """Whether it is for a study's members alone, and not for the gathering step."""
        return self.places_tasks or any(map(self.means, SHAPES))

    @property
    def sets_memory(self) -> bool:
        return self.name == "mem" or self.name.startswith("mem-per-")

    @property
    def takes_whole_nodes(self) -> bool:
        return self.means("exclusive") and "=" not in self.words[0]


def parse(words: list[str]) -> list[Option]:
    """A value may follow `=`, or a space, or be the next word."""
    options: list[Option] = []
    for word in words:
        if re.match(r"--?[a-zA-Z][-\w]*\s", word):
            options.append(Option(word.split(maxsplit=1)))
        elif re.match("--?[a-zA-Z]", word) or not options:
            options.append(Option([word]))
        else:
            options[-1].words.append(word)
    return options
