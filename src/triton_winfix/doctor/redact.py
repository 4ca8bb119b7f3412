"""Takes the names of the user and of their employer out of the paths in a report.

Environment variables, or parts of them, stand in for the names, so that a command can still be pasted.
"""

from __future__ import annotations

import os
import re

from .. import settings, shell
from ..fs import paths

HIDDEN = "<hidden>"  # stands for a name that no variable holds
_ONEDRIVES = ("OneDriveCommercial", "OneDrive")
_EMPLOYER = r'(?<=OneDrive - )[^\\/:"\n]+'
_GARBLED_PROFILE = r"(?<=Users[\\/])[^\\/\n]*[\ufffd?][^\\/\n]*(?=[\\/])"
_NOBODYS_NAMES = {"user", "admin", "administrator", "owner", "root"}
_SHORT_NAME = r"(?<=[\\/])[^\\/\s~]{1,6}~\w+"


def redact(text: str) -> str:
    """Return `text` with the names in its paths hidden. What precedes a line's first path stays."""
    lines = []
    for line in text.split("\n"):
        path = re.search(r"[^\s=\\/]*[\\/]", line)
        lines.append(_hide(line, path.start()) if path else line)
    return shell.show_variables("\n".join(lines))


def redact_word(word: str) -> str:
    """Return a word of a command with its names hidden. The shell still reads the same path, unless it has HIDDEN."""
    if not re.search(r"[\\/]", word) or re.match(r"\w\w+://", word):
        return word
    return _hide(_respelt(word) if settings.WINDOWS else word)


def _respelt(path: str) -> str:
    """Return `path` with the long or the short name of each folder whose present name no variable can spell."""
    parent, name = os.path.split(path)
    if not name or HIDDEN not in _hide(path):
        return path
    parent = _respelt(parent)
    others = (os.path.basename(other) for other in (paths.long_name(path), paths.short_name(path)) if other)
    spellings = [os.path.join(parent, each) for each in (name, *others)]
    return next((each for each in spellings if HIDDEN not in _hide(each)), spellings[0])


def _hide(text: str, start: int = 0) -> str:
    """Replace each private name in `text` that ends after `start` with a shell variable, or with HIDDEN."""
    home, names = os.path.expanduser("~").rstrip("\\/"), _names()
    homes = filter(None, (home, paths.short_name(home))) if os.path.basename(home) else ()
    patterns = {
        "home": "|".join(map(_pattern_of_folder, homes)),
        # Where a path ends at an employer that we do not know, the rest of the sentence goes too.
        "employer": "|".join((*(rf"(?<=OneDrive - ){re.escape(each)}" for each in _employers()), _EMPLOYER)),
        "garbled": _GARBLED_PROFILE,
        "short": _SHORT_NAME,
        "name": "|".join(map(_pattern_of_name, names)),
    }

    def replace(found: re.Match[str]) -> str:
        if found.end() <= start:
            return found[0]
        if found.lastgroup == "home":
            return shell.variable("USERPROFILE" if settings.WINDOWS else "HOME")
        if found.lastgroup == "short":
            is_a_profile = re.search(r"(?i)[\\/]Users[\\/]+$", text[: found.start()])
            has_a_name = any(name[:3].upper() in found[0].upper() for name in names)
            return HIDDEN if is_a_profile or has_a_name else found[0]
        if found.lastgroup in ("employer", "garbled"):
            return _from_a_variable(found[0]) or HIDDEN
        return _from_a_variable(found[0]) or _word_by_word(found[0], names)

    pattern = "|".join(f"(?P<{kind}>{each})" for kind, each in patterns.items() if each)
    return re.sub(pattern, replace, text, flags=re.IGNORECASE)


def _names() -> list[str]:
    """Return the names to hide, longest first: the account's, its folder's, the words of both, and the employer's."""
    accounts = {os.environ.get(variable, "") for variable in ("USERNAME", "USER", "LOGNAME")}
    accounts.add(os.path.basename(os.path.expanduser("~").rstrip("\\/")))
    words = {word for account in accounts for word in _words(account) if len(word) > 2 or not word.isascii()}
    names = (name for name in {*accounts, *words, *_employers()} if name.lower() not in _NOBODYS_NAMES)
    return sorted(filter(_words, names), key=len, reverse=True)


def _employers() -> list[str]:
    return [name for variable in _ONEDRIVES for name in re.findall(_EMPLOYER, os.environ.get(variable, ""))]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name)


def _pattern_of_folder(path: str) -> str:
    """Return a pattern for `path` with either kind of slash. Errors double the backslashes."""
    pattern = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]+", path)))
    return rf"(?<![\w.])(?{'i' if settings.WINDOWS else '-i'}:{pattern})(?![\w-])"


def _pattern_of_name(name: str) -> str:
    """Return a pattern for `name` with anything or nothing between its words, as in ada_quill and AdaQuill."""
    pattern = r"[^\w\\/]{0,3}_?".join(map(re.escape, _words(name)))
    if len(name) > 3 or not name.isascii():
        return pattern
    if len(name) < 3:  # between spaces, it is a word of the sentence
        pattern = rf"(?!(?<= ){pattern} ){pattern}"
    return rf"(?-i:(?<![a-z])|(?=[A-Z])){pattern}(?-i:(?![a-z]))"  # Ana is not in anaconda3


def _word_by_word(text: str, names: list[str]) -> str:
    words = sorted({word for name in names for word in _words(name)}, key=len, reverse=True)
    pattern = "|".join(map(re.escape, words))
    return re.sub(pattern, lambda found: _from_a_variable(found[0]) or HIDDEN, text, flags=re.IGNORECASE)


def _from_a_variable(text: str) -> str | None:
    """Return the `shell.variable` that spells `text`, if there is one."""
    for name in ("USERNAME", "USERPROFILE", *_ONEDRIVES) if settings.WINDOWS else ("USER", "LOGNAME", "HOME"):
        value = os.environ.get(name, "")
        found = re.search(re.escape(text), value, re.IGNORECASE if settings.WINDOWS else 0)
        if found and found[0] == value:
            return shell.variable(name)
        if found:
            return shell.variable(name, _length(value[: found.start()]), _length(found[0]))
    return None


def _length(text: str) -> int:
    """Return the length of `text` as the shell counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2 if settings.WINDOWS else len(text)
