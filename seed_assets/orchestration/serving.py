"""Dagster's web server and daemon in one process, over one workspace that follows the config files."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import dagster as dg
import psutil
import uvicorn
from dagster._core.storage.dagster_run import IN_PROGRESS_RUN_STATUSES
from dagster._core.storage.tags import CODE_LOCATION_TAG
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget
from dagster._daemon import controller
from dagster_webserver.app import create_app_from_workspace_process_context

from seed_assets.config.loading import load_project
from seed_assets.config.project import Project
from seed_assets.errors import ConfigError, SeedError
from seed_assets.orchestration.cluster.setting import cluster_of
from seed_assets.orchestration.config_marks import config_marks
from seed_assets.orchestration.instance import is_shared, open_instance, open_runs
from seed_assets.orchestration.progress_lines import PROGRESS_SECONDS, progress_line
from seed_assets.orchestration.same_site import same_site_only
from seed_assets.storage import heartbeats

_MODULE = "seed_assets.definitions"


def serve(project: Project, listener: socket.socket, say: Callable[[str], None], ready: Callable[[], None]) -> None:
    """Until it is interrupted."""
    root = project.root
    instance = open_instance(root)
    open_runs(instance)
    _cancel_launched_runs(instance)
    # Dagster has no setting for how often it looks for new backfills.
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = 2
    try:
        config = config_marks(root)
        # Not the project's folder as the working directory, or a user's `random.py` would hide Python's own.
        target = ModuleTarget(_MODULE, "defs", str(Path(instance.root_directory)), _MODULE)
        workspace = WorkspaceProcessContext(instance, target, dg.__version__, code_server_log_level="ERROR")
        app = same_site_only(create_app_from_workspace_process_context(workspace), listener.getsockname()[0])
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        web = threading.Thread(target=server.run, args=([listener],), daemon=True)
        web.start()
        _say_mistakes(root, say)
        ready()
        check_daemons = _start_daemons(project, workspace, say)
        reported = time.monotonic()
        while web.is_alive():
            time.sleep(1)
            check_daemons()
            if (now := config_marks(root)) != config:
                config = now
                workspace.reload_workspace()
                say("The config changed, and was loaded again.")
                _say_mistakes(root, say)
            if not (beats := heartbeats.read_all(root)):
                reported = time.monotonic()
            elif time.monotonic() - reported >= PROGRESS_SECONDS:
                reported = time.monotonic()
                say(progress_line(beats))
        raise SeedError("the web server stopped; `seed ui --verbose` shows why")
    finally:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        _cancel_launched_runs(instance)


def _start_daemons(
    project: Project, workspace: WorkspaceProcessContext, say: Callable[[str], None]
) -> Callable[[], None]:
    """Gives a call that raises if they have stopped."""
    if place := cluster_of(project):
        from seed_assets.orchestration.cluster.leading import Election

        election = Election(place, workspace, say)
        election.start()
        return election.check_daemon_threads
    daemons = list(controller.create_daemons_from_instance(workspace.instance))
    return controller.DagsterDaemonController(workspace, daemons).check_daemon_threads


def _cancel_launched_runs(instance: dg.DagsterInstance) -> None:
    """Those of `seed run` have no code location, and go on. A cluster's next leader starts its runs again."""
    if is_shared(instance):
        return
    for run in instance.get_runs(dg.RunsFilter(statuses=IN_PROGRESS_RUN_STATUSES, tags={CODE_LOCATION_TAG: _MODULE})):
        instance.report_run_canceled(run, "`seed ui` was stopped. The next run carries on from here.")


def _say_mistakes(root: Path, say: Callable[[str], None]) -> None:
    try:
        errors = load_project(root).errors
    except ConfigError as error:
        errors = (error,)
    for mistake in errors:
        say(str(mistake))
