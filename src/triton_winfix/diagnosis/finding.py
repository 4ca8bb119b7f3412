"""Defines `Finding`, the one record of what a check or a row of the table has found."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, TypeVar

from ..errors import explained
from ..shell import Command, instructions, our_command

E = TypeVar("E", bound=BaseException)

STATUSES = ("fail", "warn", "ok", "skip")
UNKNOWN = "unknown"  # the id of the finding which says that an error of Triton's has no cause that we know
ASK_THE_MAKERS = "Send this text to the makers of the program. Only they can change its packages."
# Plain data on the error, so that it can be unpickled where we are not installed.
_ATTACHED = "_triton_winfix_findings"


def is_frozen() -> bool:
    """Return whether PyInstaller or its like has frozen this program. Its user then has no Python and no pip."""
    return bool(getattr(sys, "frozen", False))


class Offer(NamedTuple):
    """A change that `doctor --fix` offers to make."""

    description: str
    make: Callable[[], object]
    needs_an_answer: bool = False  # it could stop a program that works, so --yes does not cover it


@dataclass(frozen=True)
class Aside:
    """The things that `doctor --fix` moves out of the way. No command that we print deletes or renames anything."""

    paths: tuple[str, ...] = ()
    distributions: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()  # each is a registry key, and the name of a value in it
    then: tuple[Command, ...] = ()  # the rest of the fix, which the doctor prints after the move

    @property
    def things(self) -> tuple[str, ...]:
        """Return each thing to move, in words."""
        packages = (f"the package {name}" for name in self.distributions)
        return (*self.paths, *packages, *(f"the variable {name} in {key}" for key, name in self.variables))

    def __str__(self) -> str:
        return " and ".join(self.things)


@dataclass(frozen=True)
class Fix:
    """What the user should do: advice in words, and then commands to paste."""

    advice: str = ""
    commands: tuple[Command, ...] = ()
    aside: Aside | None = None
    offer: Offer | None = None
    is_done_by_setup: bool = False  # so `setup`, and ComfyUI's double-click, can take the place of the commands

    @staticmethod
    def by(*commands: Command) -> Fix:
        return Fix(commands=commands)

    @staticmethod
    def by_setup(advice: str = "", *options: str) -> Fix:
        return Fix(advice, (our_command("setup", *options),), is_done_by_setup="--alias" not in options)

    @staticmethod
    def by_doctor(advice: str = "", *options: str) -> Fix:
        return Fix(advice, (our_command("doctor", *options),))

    @staticmethod
    def by_moving(aside: Aside, *options: str) -> Fix:
        """Return the fix that sends the user to `doctor --fix`, which needs `options` to find the fault."""
        advice = f"The doctor can move aside {aside}. It asks first, and deletes nothing."
        rest = " It then prints the rest of the fix." if aside.then else ""
        return Fix(advice + rest, (our_command("doctor", "--fix", *options),), aside)

    def after(self, advice: str) -> Fix:
        """Return this fix with `advice` put before its own."""
        return replace(self, advice=f"{advice} {self.advice}".strip())

    def usable(self) -> Fix:
        """Return this fix, unless it has a command that a frozen program cannot run."""
        needs_python = any(sys.executable in each.words for each in self.commands)
        return Fix(ASK_THE_MAKERS) if is_frozen() and needs_python else self

    def lines(self) -> list[str]:
        fix = self.usable()
        return [*filter(None, [fix.advice]), *instructions(fix.commands)]


@dataclass(frozen=True)
class Finding:
    """The cause of one problem, and its fix. `str()` gives what a user should read.

    `id`, `cause`, `fix`, `commands` and `certain` are public. The doctor also has findings that say that all is well.
    """

    cause: str
    how_to_fix: Fix = Fix()
    evidence: tuple[str, ...] = ()
    status: str = "fail"
    id: str = ""
    certain: bool = True
    is_repaired: bool = False  # in a process where triton_winfix is on

    @property
    def fix(self) -> str:
        """Return what to do, in words."""
        return self.how_to_fix.usable().advice or ("Run the commands." if self.commands else "")

    @property
    def commands(self) -> list[str]:
        """Return the commands of the fix, each as a line for Command Prompt, or off Windows for bash."""
        return list(map(str, self.how_to_fix.usable().commands))

    @property
    def is_problem(self) -> bool:
        return self.status in ("fail", "warn")

    def __str__(self) -> str:
        doubt = "" if self.certain or self.id == UNKNOWN else "This may be the cause: "
        return "\n".join((doubt + self.cause, *(f"    {line}" for line in self.evidence), *self.how_to_fix.lines()))

    def as_warning(self, only_if: object = True) -> Finding:
        return replace(self, status="warn") if only_if else self

    def added_to(self, error: E) -> E:
        """Return `error` with this finding in its text, and attached as data for `attached_to`."""
        records = [*vars(error).get(_ATTACHED, ()), asdict(self)]
        error = explained(error, str(self))
        vars(error)[_ATTACHED] = records
        return error

    @staticmethod
    def from_data(data: dict[str, Any]) -> Finding:
        """Return the finding that `dataclasses.asdict` has turned into `data`."""
        fix, aside = data["how_to_fix"], data["how_to_fix"].get("aside")
        if aside:
            variables = tuple(map(tuple, aside["variables"]))
            aside = Aside(tuple(aside["paths"]), tuple(aside["distributions"]), variables, _commands(aside["then"]))
        fix = Fix(**{**fix, "commands": _commands(fix["commands"]), "aside": aside})
        return Finding(**{**data, "how_to_fix": fix, "evidence": tuple(data["evidence"])})


def ok(text: str, *evidence: str) -> Finding:
    return Finding(text, evidence=evidence, status="ok")


def skipped(text: str) -> Finding:
    return Finding(text, status="skip")


def warning(cause: str, fix: Fix | None = None, *evidence: str) -> Finding:
    return Finding(cause, fix or Fix(), evidence, "warn")


def _commands(data: list[dict[str, Any]]) -> tuple[Command, ...]:
    return tuple(Command(tuple(each["words"])) for each in data)


def attached_to(error: BaseException) -> list[Finding]:
    """Return the findings that `Finding.added_to` has attached to `error`."""
    return [Finding.from_data(data) for data in vars(error).get(_ATTACHED, ())]
