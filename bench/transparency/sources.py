"""Fetches source packages with apt and pip, from wherever the machine gets its packages."""

import sys
import tarfile
import tempfile
from pathlib import Path

from bench.transparency.commands import output_of
from bench.transparency.suite import SuiteError

_DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian_source(package: str, release: str, cache: Path) -> Path:
    """The source of that upstream release, or the newest where Debian no longer has it."""
    kept = cache / f"{package}-{release}"
    if not kept.exists():
        with tempfile.TemporaryDirectory(dir=cache) as name:
            folder = Path(name)
            options = _private_apt_options(folder)
            output_of("apt-get", *options, "update")
            listing = output_of("apt-cache", *options, "showsrc", package).splitlines()
            versions = [line.split()[1] for line in listing if line.startswith("Version: ")]
            wanted = next((f"{package}={each}" for each in versions if each.startswith(f"{release}-")), package)
            output_of("apt-get", *options, "source", wanted, cwd=folder)
            next(folder.glob(f"{package}-*/")).rename(kept)
    return kept


def _private_apt_options(folder: Path) -> list[str]:
    """Give apt a deb-src entry for each Debian archive in use, without touching the machine's own lists."""
    entry = f"$(ORIGIN):deb-src [signed-by={_DEBIAN_KEYS}] $(REPO_URI) $(RELEASE) $(COMPONENT)"
    targets = output_of("apt-get", "indextargets", "--format", entry).splitlines()
    entries = {line.removeprefix("Debian:") for line in targets if line.startswith("Debian:")}
    if not entries:
        raise SuiteError("cannot fetch the source: apt knows no Debian archive; run apt-get update, or use --source")
    (folder / "sources.list").write_text("\n".join(sorted(entries)) + "\n")
    for name in ("parts", "lists/partial", "cache"):
        (folder / name).mkdir(parents=True)
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "parts", "State::Lists": "lists", "Cache": "cache"}
    return [f"-oDir::{option}={folder / name}" for option, name in places.items()]


def pypi_source(package: str, release: str, cache: Path) -> Path:
    kept = cache / f"{package}-{release}"
    if not kept.exists():
        with tempfile.TemporaryDirectory(dir=cache) as name:
            _pip("download", "--no-deps", f"--no-binary={package}", f"--dest={name}", f"{package}=={release}")
            with tarfile.open(next(Path(name).glob("*.tar.gz"))) as archive:
                archive.extractall(name, filter="data")
            Path(name, kept.name).rename(kept)
    return kept


def pypi_library(package: str, cache: Path) -> Path:
    """A folder for PYTHONPATH, so that what only a suite needs stays out of the project's environment."""
    kept = cache / f"library-{package}"
    if not kept.exists():
        _pip("install", f"--target={kept}", package)
    return kept


def _pip(*arguments: str) -> None:
    output_of(sys.executable, "-m", "pip", *arguments)
