"""Follows `docs/tutorial.md` in the current folder, and fails where a command does not say what the page shows."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

PROMPT = "(spvray) "


def run(command: str, shown: list[str]) -> None:
    """The lines that are shown must come in order. `…` stands for any text."""
    typed = "".join(line.removeprefix(PROMPT) + "\n" for line in shown if line.startswith(PROMPT))
    words = shlex.split(command)
    ran = subprocess.run(words, input=typed, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    said = iter(ran.stdout.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, line.split("…")))
        if line != "…" and not any(re.fullmatch(pattern, it) for it in said):
            sys.exit(f"{command}\ndoes not say: {line}\nbut says:\n{ran.stdout}")
    print(command)


def follow(page: str) -> None:
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "toml":
            Path("glass.toml").write_text(block)
        elif language == "diff":
            old, new = (line[1:] for line in block.splitlines())
            shader = Path("glass.slang")
            shader.write_text(shader.read_text().replace(old, new))
        else:
            for session in re.split(r"(?m)^\$ ", block)[1:]:
                command, *shown = session.splitlines()
                run(command, shown)


if __name__ == "__main__":
    follow(Path(sys.argv[1]).read_text(encoding="utf-8"))
