"""Takes the user's name out of a report. Variables stand in for it, so a command can still be pasted into cmd or sh."""

from __future__ import annotations

import os
import re

from .. import settings


def redact(text: str) -> str:
    home = os.path.expanduser("~").rstrip("\\/")
    home_variable, name_variable = ("%USERPROFILE%", "%USERNAME%") if settings.WINDOWS else ("$HOME", "${USER}")
    flags = re.IGNORECASE if settings.WINDOWS else 0
    if os.path.basename(home):
        # Errors double the backslashes, and a quoted program has its quote after the drive.
        drive, rest = os.path.splitdrive(home)
        parts = (re.escape(part) for part in re.split(r"[\\/]+", rest)[1:])
        pattern = rf'(?<![\w.]){re.escape(drive)}[\\/]+("?)' + r"[\\/]+".join(parts) + r"(?![\w-])"
        text = re.sub(pattern, lambda match: match[1] + home_variable, text, flags=flags)
    # The profile's folder can have another name than the account. Both shells can cut that name out of its path.
    folder = os.path.basename(home)
    names = {folder: f"%USERPROFILE:~-{len(folder)}%" if settings.WINDOWS else "${HOME##*/}"}
    names.update({os.environ.get(variable, ""): name_variable for variable in ("USERNAME", "USER", "LOGNAME")})
    for name in sorted(filter(None, names), key=len, reverse=True):
        # Only within a path: the name may be an ordinary word.
        pattern = rf"(?:(?<=[\\/])|(?<=torchinductor_)|(?<=-of-)){re.escape(name)}(?![^\W_])"
        text = re.sub(pattern, names[name], text, flags=flags)
    return re.sub(r"(?i)(?<=\\Users\\)[^\\~]{1,6}~\d", name_variable, text)  # its short form, as in TEMP
