"""Reads shell commands: their words in one spelling, and whether they change anything."""

import re
import shlex
from itertools import groupby

from gateway.text.code.shell_words import Word, split_words
from gateway.text.cues import cue

_SWITCHES = {
    **dict.fromkeys(("grep", "egrep"), "EinorvwxcIqs"),
    **dict.fromkeys(("chmod", "chown"), "Rfv"),
    **dict.fromkeys(("docker run", "docker exec"), "dit"),
    **{"rm": "dfrRv", "cp": "afprRuv", "mv": "fuv", "ln": "fnsv", "mkdir": "pv", "rsync": "ahnPruvz", "ls": "adFhlrRt"},
    **{"du": "achs", "df": "ahT", "wc": "clmw", "sort": "fnru", "uniq": "cdiu", "rg": "Filnvw", "curl": "fikLsSv"},
    **{"pytest": "lqsvx", "set": "eux", "ss": "alnptu", "netstat": "alnt", "uname": "amrs"},
    **{"git clean": "dfnx", "git commit": "asv", "git push": "fu", "git status": "bs", "git rm": "fr"},
}
"""For each program, the short flags that take no value and mean the same in any order."""
_TAKES_PATHS = cue(r"""rm|rmdir|mkdir|touch|ls|cat|head|tail|wc|du|stat|tree|cd|chmod|chown|pytest|mypy|ruff|black
    |eslint|flake8|git (?:add|rm|restore|status)""")
"""These programs read `./x` and `x/` as `x`. Others may not: `pip install ./x` is not `pip install x`."""
_TAKES_ONE_PATH = frozenset({"python", "python3", "node", "bash", "sh", "find"})
_VALUE_IS_OPTIONAL = frozenset({"--force-with-lease", "--color", "--backup", "--in-place", "--rebase", "--dry-run"})

_RUNNER = r"(?:(?:uv|poetry) run |python3? -m |(?:\./)?\.?venv/bin/(?:python3? -m )?)?"
_CHECK_ARGUMENTS = r"""(?: (?:[^-\s]\S*|-[qsvxl]+|-[kmn]|-r[a-zA-Z]|--(?:tb|maxfail|lf|ff|co|collect-only|no-header
    |verbose|quiet|durations|strict|check|diff|all|workspace|noEmit|run|)(?:=\S+)?)(?!\S))*+"""
_LOOKS = cue(
    rf"""(?:ls|cat|head|tail|wc|pwd|cd|stat|du|df|which|whoami|echo|[ef]?grep|diff|cut|tr|nl|jq|basename
    |dirname|realpath|ps|uname|true)(?: .*)?
    |rg(?!.* --(?:pre|hostname-bin))(?: .*)?
    |find(?!.* -(?:delete|exec|ok|fprint|fls))(?: .*)?
    |(?:sort|tree)(?!.* (?:-\w*[oR]|--[oc]))(?: .*)?|uniq(?: -[cdiu]+)*
    |sed -n (?:(?:\d+|\$|/[^/\\\[ ]*/)(?:,(?:\+?\d+|\$|/[^/\\\[ ]*/))?p;?)+(?: [^-\s]\S*)*
    |git (?:--no-pager |-C \S+ )*+(?:(?:status|log|diff|show|blame|grep|ls-files|ls-tree|rev-parse|shortlog|describe)
    (?!.* (?:--o[up]|--ext|-\w*O))(?: .*)?
    |(?:branch|tag|remote)(?: (?:-[arv]+|--list|--all|--show-current))*|stash list)
    |(?:(?:PYTHONPATH|CI)=\S+ )*{_RUNNER}(?:pytest|unittest|mypy|flake8|pylint|pyright|ruff check
    |(?:ruff format|black)(?=.* --(?:check|diff)(?: |$))){_CHECK_ARGUMENTS}
    |(?:(?:npm|pnpm|yarn) (?:run )?(?:test|lint)|go (?:test|vet)|cargo (?:test|check|clippy)
    |(?:npx )?(?:eslint|jest|vitest|tsc(?=.* --noEmit(?: |$)))){_CHECK_ARGUMENTS}
    |make(?: (?:test|check|lint))+""",
    re.NOFLAG,
)
_DISCARDED_OUTPUT = re.compile(r"(?:[12&]?>>? /dev/null|[12]?>& [12])")

_PROGRAM = cue(
    r"""sudo|git|gh|npm|npx|pnpm|yarn|pip3?|pipx|uv|conda|poetry|docker|docker-compose|podman|kubectl|helm|terraform|aws
    |gcloud|apt|apt-get|dnf|yum|brew|cargo|systemctl|journalctl|ssh|scp|rsync|curl|wget|ls|cd|rm|rmdir|mv|cp|mkdir|chmod
    |chown|grep|rg|sed|awk|ps|lsof|pkill|killall|unzip|gzip|pytest|mvn|gradle|dotnet|psql|redis-cli""",
    re.NOFLAG,
)
_PROGRAM_OR_WORD = cue(
    r"""cat|find|head|tail|sort|touch|kill|make|go|echo|export|source|tar|zip|ping|python3?|node|java|ruby|bash|sh""",
    re.NOFLAG,
)
_PROSE = cue(r"""\s(?:is|are|was|has|will|can|does|the|a|an|and|or|to|of|with|for|you|it|that|not|failed)\s
    |[^\W\d][.!?:]$|^\S+ (?:version )?v?\d+\.\d+(?:\.\d+)?(?: |$)|^\S+ (?:=|ERR!|WARN\b|error\b)""")


def read_command(text: str) -> tuple[str, ...]:
    """Return the words and operators of a command or short script. What cannot be read is one word, as written."""
    if (words := split_words(text)) is None:
        return (text.strip(),)
    spelled: list[str] = []
    before = ""
    for is_operator, group in groupby(words, key=lambda word: word.kind == "operator"):
        run = list(group)
        # What follows a redirection is its target, and not a program.
        spelled += map(_spell, run) if is_operator or re.search(r"[<>][&|-]?$", before) else _canonical(run)
        before = spelled[-1] if is_operator else ""
    return tuple(spelled)


def only_looks(text: str) -> bool:
    """Whether a command surely does no more than read, list, search, or run the project's tests or linters."""
    words = split_words(text) if len(text) <= 2_000 else None
    if not words or any(
        word.kind == "expanding" and re.search(r"""[$`{\\]|^[-'"]*[*?\[]$""", word.text) for word in words
    ):
        return False
    commands: list[list[str]] = [[]]
    rest = iter(words)
    for word in rest:
        if word.kind != "operator":
            # Quotes could hide a flag, and a space inside a word could pass for the start of another.
            text = re.sub("['\"]", "", word.text) if word.kind == "expanding" else word.text
            commands[-1].append(re.sub(r"\s", "_", text) or "_")
        elif word.text in ("&&", "||", "|", ";"):
            commands.append([])
        elif not _DISCARDED_OUTPUT.fullmatch(f"{word.text} {next(rest, Word('')).text}"):
            return False
    return all(_LOOKS.fullmatch(" ".join(command)) for command in commands)


def is_command(text: str) -> bool:
    """Whether one line, bare or in backticks, is a shell command and not English, a name or a program's output."""
    line = text.strip()
    line = line.strip("`").strip() if line.startswith("`") else line
    if len(line) > 2_000 or "\n" in line or not (words := split_words(line)):
        return False
    while len(words) > 1 and re.match(r"[A-Z_]+=", words[0].text):
        del words[0]
    program, *arguments = (word.text for word in words)
    if _PROSE.search(re.sub(r"""'[^']*'|"[^"]*"|\s#.*""", "''", line)):
        return False
    if line.startswith("$ ") and re.match(r"[a-z./]", program):
        return True
    if not arguments:
        return program in ("ls", "pwd", "whoami") or bool(re.fullmatch(r"\./\S+\.sh", program))
    if _PROGRAM.fullmatch(program) or re.fullmatch(r"\./[\w./-]+", program):
        return True
    if re.fullmatch(r"[a-z][\w.-]+", program) and any(re.match(r"--?[A-Za-z]", word) for word in arguments[:3]):
        return True
    marks = r"""[/~$*|>="]|\s-\w|\s\.|\w\.\w|^(?:go|make) (?:build|test|install|clean)$|^kill \d+$"""
    return bool(_PROGRAM_OR_WORD.fullmatch(program) and re.search(marks, line))


def _canonical(words: list[Word]) -> list[str]:
    """Spells one program's name and arguments."""
    start = 0
    while start < len(words) - 1 and re.fullmatch(r"sudo|\w+=.*", words[start].text):
        start += 1
    if [word.text for word in words[start + 1 : start + 3]] == ["-m", "pytest"]:
        start += 2
    program = words[start].text
    if program in ("git", "docker") and start + 1 < len(words):
        start += 1
        program += f" {words[start].text}"
    if program in ("echo", "printf"):
        return [_spell(word) for word in words]
    spelled, switches = [_spell(word) for word in words[: start + 1]], list[str]()
    known, operands, has_options, is_value = _SWITCHES.get(program, ""), 0, True, False
    for word in _split_long_options(words[start + 1 :]):
        text, is_option = word.text, has_options and word.text.startswith("-")
        # Whatever follows an unknown flag may be its value, and a container's command has flags of its own.
        is_own = not is_value and not (operands and program.startswith("docker"))
        if is_option and is_own and re.fullmatch("-[A-Za-z]+", text) and set(text[1:-1]) <= set(known):
            switches += [letter for letter in text[1:] if letter in known]
            if text[-1] in known:
                continue
            text = f"-{text[-1]}"
        elif not is_option and word.kind == "literal":
            is_path = _TAKES_PATHS.fullmatch(program) or (program in _TAKES_ONE_PATH and len(spelled) == start + 1)
            if (is_path or (program in ("grep", "rg") and operands)) and not is_value:
                text = re.sub(r"^\./(?=\w|\.\w)|(?<=[^/])/$", "", text)
            elif program.startswith("git ") and spelled[-1] not in ("-m", "--message", "--grep", "-S", "--"):
                text = re.sub(r"^HEAD(?:~|(\^+))$", lambda found: f"HEAD~{len(found[1] or '~')}", text)
        spelled += [*_spell_switches(switches), _spell(word._replace(text=text))]
        switches.clear()
        operands += not is_option and not is_value
        has_options, is_value = has_options and text != "--", is_option and text != "--"
    return spelled + _spell_switches(switches)


def _split_long_options(words: list[Word]) -> list[Word]:
    split: list[Word] = []
    for place, word in enumerate(words):
        if word.text == "--":
            return split + words[place:]
        name, _, value = word.text.partition("=")
        can_split = value[:1] not in "-" and (word.kind == "literal" or value[0] in '"$')
        if can_split and re.fullmatch(r"--\w[\w-]*", name) and name not in _VALUE_IS_OPTIONAL:
            split += [Word(name), Word(value, word.kind)]
        else:
            split.append(word)
    return split


def _spell_switches(letters: list[str]) -> list[str]:
    return ["-" + "".join(sorted(letters))] if letters else []


def _spell(word: Word) -> str:
    is_plain = word.kind != "literal" or re.fullmatch(r"(?!~|.*[=:]~)[\w@%+=:,./~^-]+", word.text)
    return word.text if is_plain else shlex.quote(word.text)
