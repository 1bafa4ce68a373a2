"""Starting the machine's own Chromium, for the tests and the benchmark."""

import shutil

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def launch(playwright, *arguments):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[*_QUIET, *arguments])
