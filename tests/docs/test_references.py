"""Whatever the manual names exists, and every command is in the manual."""

import re
from itertools import takewhile

import click
import pytest

from pipserver.cli import main
from tests.docs.manual import PAGES, ROOT, code, each_page, prose

# Not as the name of a user or a database: at the start of a command, or by its path.
COMMAND = re.compile(r"(?:^(?:\w+=\S+ )*|\$\(|\| |&& |bin/)pipserver ([^#|;&>)]*)")
SCRIPT = re.compile(r"(scripts/[\w/]+\.py)([^#|;&>]*)")
OPTION = re.compile(r"(?<![\w-])(--[a-z][\w-]*|-[a-z])")


def commands():
    """By their words, such as ("user", "add")."""
    found = {(name,): command for name, command in main.found.items()}
    for (name,), group in list(found.items()):
        found |= {(name, word): command for word, command in getattr(group, "commands", {}).items()}
    return found


def options_of(command):
    return {"--help", *(name for one in command.params for name in one.opts + one.secondary_opts)}


def called(rest):
    """The words of the command that `pipserver REST` calls."""
    words = tuple(takewhile(str.islower, re.sub(r"--config \S+|(?<!\S)-\S+", "", rest).split()))
    return words[: 2 if isinstance(main.found.get("".join(words[:1])), click.Group) else 1]


def unknown_in(line, pytest_options=()):
    known = commands() | {(): main}
    for rest in COMMAND.findall(line):
        command = known.get(called(rest))
        yield from set(OPTION.findall(rest)) - options_of(command) if command else [rest]
    for script, rest in SCRIPT.findall(line):
        if not (ROOT / script).exists():
            yield script
            continue
        own = re.findall(r'"(--?[a-z][\w-]*)"', (ROOT / script).read_text("utf-8"))
        passed_on = {"scripts/start.py": options_of(known["serve",]), "scripts/test.py": pytest_options}
        yield from set(OPTION.findall(rest)) - {"--help", *own, *passed_on.get(script, ())}


@each_page()
def test_every_command_script_and_option_exists(path, pytestconfig):
    of_pytest = OPTION.findall(pytestconfig._parser.optparser.format_help())
    assert [(line, name) for line in code(path) for name in unknown_in(line, of_pytest)] == []


@pytest.mark.parametrize(
    "line",
    [
        "pipserver verfy",
        "pipserver user ad ann",
        "ExecStart=/opt/pipserver/bin/pipserver serve --confg /etc/pipserver.toml",
        "python scripts/nothing.py",
        "python scripts/import_folder.py --dryrun",
    ],
)
def test_the_check_itself_sees_what_does_not_exist(line):
    assert len(list(unknown_in(line))) == 1


def test_every_command_is_documented():
    mentioned = {called(rest) for path in PAGES for line in code(path) for rest in COMMAND.findall(line)}
    assert {words for words, one in commands().items() if not isinstance(one, click.Group)} - mentioned == set()


@pytest.mark.sqlite
def test_every_route_exists(app):
    """Tables leave out the start that their routes share, so only the end is compared."""
    routes = [
        f"{method} {re.sub('<.*?>', '{}', rule.rule)}" for rule in app.url_map.iter_rules() for method in rule.methods
    ]
    calls = [re.match(r"(GET|POST|PUT|PATCH|DELETE) …?(/[^?\s]*)", line) for path in PAGES for line in code(path)]
    named = {(call[1], re.sub(r"\{.*?\}|(?<=/)\d+", "{}", call[2]).rstrip("/")) for call in calls if call}
    assert len(named) > 50
    assert [
        call for call in named if not any(one.startswith(call[0]) and one.endswith(call[1]) for one in routes)
    ] == []


def anchors(path):
    headings = re.findall("(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page()
def test_every_relative_link_leads_somewhere(path):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(path)):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
