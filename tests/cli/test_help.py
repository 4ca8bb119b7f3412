import pytest

from triton_winfix import cli

COMMANDS = ["setup", "doctor", "explain", "run", "enable", "disable", "bench", "cache"]
COMMANDS += [f"cache {action}" for action in ("stats", "verify", "prune", "clear")]


def help_for(capsys, line):
    with pytest.raises(SystemExit, match="0"):
        cli.parse(line.split())
    return capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_says_what_it_does_and_has_an_example_that_it_understands(capsys, command):
    text = help_for(capsys, f"{command} --help")
    assert help_for(capsys, f"help {command}") == help_for(capsys, f"{command} /?") == text
    _, description, *_, example = text.split("\n\n")
    assert description.strip().endswith(".")
    assert example.startswith(f"example:\n  triton-winfix {command}")
    assert callable(cli.parse(example.split()[2:]).run)


def test_help_lists_the_commands(capsys):
    assert help_for(capsys, "help") == help_for(capsys, "/?") == help_for(capsys, "")


def test_a_question_mark_among_the_programs_arguments_is_not_taken_for_help():
    assert cli.parse(["run", "app.py", "/?", "help"]).program == ["app.py", "/?", "help"]
