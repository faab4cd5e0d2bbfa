"""Runs the programs that fetch, build and drive a suite."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from bench.transparency.suite import SuiteError

TIME_LIMIT = 1800  # Seconds. A reply that the proxy loses would otherwise hang the run for good.


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    try:
        return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True, timeout=TIME_LIMIT).stdout
    except subprocess.CalledProcessError as error:
        raise SuiteError(f"could not run {command[0]}: {error.stderr.strip()}") from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SuiteError(f"could not run {command[0]}: {error}") from error


def run_tests(*command: str | Path, environment: Mapping[str, str], folder: Path) -> str:
    """Return the log of a test driver, whose exit status 1 means only that some tests failed."""
    log_file = folder / "suite.log"
    with log_file.open("w") as log:
        try:
            driver = subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired as error:
            raise SuiteError(f'could not finish the suite in {TIME_LIMIT} s: see "{log_file}"') from error
    if driver.returncode not in (0, 1):
        raise SuiteError(f'could not finish the suite: exit status {driver.returncode}, see "{log_file}"')
    return log_file.read_text(errors="replace")
