"""`confirm`: run the counterexamples of a scenario or a report, or random walks, on real Karpenter."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from attrs import evolve
from rich.console import Console
from rich.text import Text

from dovetail.checking.exits import Exit
from dovetail.checking.jobs import Search
from dovetail.checking.options import CheckOptions
from dovetail.checking.replay.report import job_for
from dovetail.checking.saved import open_report
from dovetail.checking.session import CommandSession
from dovetail.checking.side_effects import violated
from dovetail.confirm.build import built
from dovetail.confirm.job import confirm_run
from dovetail.confirm.protocol import Json
from dovetail.confirm.releases import Release, checkout_at, modelled_as, release_of
from dovetail.confirm.walk_report import WalkRequest, walk_scenario
from dovetail.explorer.search.caps import Caps
from dovetail.reports.confirmation import Confirmed
from dovetail.reports.console.confirmation import confirmation_lines
from dovetail.reports.report import Report
from dovetail.reports.result import Run, Verdict
from dovetail.reports.wording import run_title, title
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.loader import check_overrides
from dovetail.scenarios.reading.files import is_own_report, name_of


def confirm(
    path: str,
    variant: str | None,
    source: str | None,
    transcripts: str | None,
    walks: WalkRequest | None,
    options: CheckOptions,
) -> Exit:
    asked = options.karpenter
    session = CommandSession(options._replace(karpenter=asked and modelled_as(asked)))
    checkout = None
    with session.noting_problems():
        checkout = checkout_at(source) if source else None
    with session.noting_problems():
        _make_folder(transcripts)
    is_report = path.lower().endswith(".json") or (Path(path).is_file() and is_own_report(Path(path)))
    if walks and is_report:
        raise BadInput(Problem("--walks does not apply to a saved report", name_of(path), help="give its scenario"))
    if walks:
        scenarios = session.load(path, [variant])
        session.raise_problems()
        release = release_of(asked or scenarios[0].karpenter, checkout)
        runs = [_walked(scenarios[0], release, walks, session.caps, transcripts)]
    else:
        pairs = list(_saved(session, path, variant)) if is_report else [_searched(session, path, variant)]
        on_real = partial(confirm_run, version=asked, checkout=checkout, build=cache(_built))
        runs = [
            on_real(run, loaded, keep=partial(_save, transcripts, run_title(run))) if loaded else run
            for run, loaded in pairs
        ]
    session.deliver(
        Report(runs=tuple(runs)), lambda width: confirmation_lines(runs, width, all_steps=options.all_steps)
    )
    return _exit(runs)


def _walked(loaded: Loaded, release: Release | None, walks: WalkRequest, caps: Caps, transcripts: str | None) -> Run:
    status = Console(file=sys.stderr).status("")

    def show(taken: int) -> None:
        # It starts only now, as a build has a spinner of its own.
        status.start()
        status.update(f"Walk {taken + 1:,} of {walks.count:,}")

    keep = partial(_save, transcripts, title(loaded.name, loaded.variant))
    try:
        return walk_scenario(loaded, release, walks, build=_built, caps=caps, keep=keep, progress=show)
    finally:
        status.stop()


def _searched(session: CommandSession, path: str, variant: str | None) -> tuple[Run, Loaded | None]:
    """The model of the release that is asked for may lack a bug. Then the scenario's own version supplies the run."""
    session.refuse_pipes([path] if session.overrides.karpenter else [])
    scenarios = session.load(path, [variant])
    if scenarios and session.overrides.karpenter:
        own = session.load(path, [variant], evolve(session.overrides, karpenter=None))
        scenarios += [each for each in own if each.karpenter != scenarios[0].karpenter]
    runs = session.run([Search(each) for each in scenarios]).results
    index = 0 if violated(runs[0]) >= violated(runs[-1]) else -1
    return runs[index], scenarios[index] if violated(runs[index]) else None


def _saved(session: CommandSession, path: str, variant: str | None) -> Iterator[tuple[Run, Loaded | None]]:
    """Each run of a report, with its input if it has a counterexample."""
    overrides, saved = session.overrides, Report(runs=())
    with session.noting_problems():
        check_overrides(overrides)
        if variant or overrides.behaviors or overrides.instance_types:
            advice = "to search with other settings, give the scenario instead"
            message = "--variant, --behavior and --instance-types do not apply to a saved report"
            raise BadInput(Problem(message, name_of(path), help=advice))
    with session.reading():
        saved = open_report(path)
    for run in saved.runs:
        with session.reading():
            yield run, job_for(run, name_of(path), evolve(overrides, karpenter=None)).loaded if violated(run) else None
    session.raise_problems()


def _built(release: Release) -> Path:
    """On a terminal, a spinner shows what Go is at. Elsewhere one line says why nothing happens for a while."""
    console = Console(file=sys.stderr)
    told = f"Building the host against {release}. The first build takes a few minutes."
    with console.status(Text(told)) as status:

        def show(line: str) -> None:
            if not line and not console.is_terminal:
                console.print(Text(told), soft_wrap=True)
            status.update(Text(f"{told} {line}", no_wrap=True))

        return built(release, show)


def _make_folder(folder: str | None) -> None:
    try:
        Path(folder or ".").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _save(folder: str | None, scenario: str, name: str, transcript: Sequence[Json]) -> None:
    if folder is not None:
        stem = re.sub(r"[^\w.]+", "-", f"{scenario} {name}").strip("-.")
        try:
            Path(folder, f"{stem}.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in transcript))
        except OSError as error:
            raise _unwritable(folder, error) from None


def _unwritable(folder: str | None, error: OSError) -> BadInput:
    message = f"cannot write transcripts to {folder}: {str(error.strerror).lower()}"
    return BadInput(Problem(message, help="--transcripts takes a folder"))


def _exit(runs: Sequence[Run]) -> Exit:
    properties = [each for run in runs for each in run.properties]
    results = {each.confirmation.result for each in properties if each.confirmation}
    if results & {Confirmed.NOT_REPRODUCED, Confirmed.DIVERGED}:
        return Exit.SURPRISE
    undecided = not results and any(each.verdict is Verdict.INCONCLUSIVE for each in properties)
    return (
        Exit.INCONCLUSIVE if undecided or results & {Confirmed.UNSUPPORTED, Confirmed.UNFINISHED} else Exit.AS_EXPECTED
    )
