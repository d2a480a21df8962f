"""Finding Chromium, and starting it sealed off from the network."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from seed_assets.errors import SourceError

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
# Chromium reads only the last such list, so this one repeats what matters of Playwright's.
_FEATURES_OFF = (
    # Each tab has a window of its own, whose unseen toolbar would cost more than the page.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI", "WebUIReloadButton", "PreloadTopChromeWebUI"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "DestroyProfileOnBrowserClose"),
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "AimEnabled", "PreconnectToSearch"),
    *("Translate", "LensOverlay", "AutofillServerCommunication", "AvoidUnnecessaryBeforeUnloadCheckSync"),
)
_FLAGS = (
    f"--disable-features={','.join(_FEATURES_OFF)}",
    # No name or address resolves, so whatever is not handed to the fetcher, such as a WebSocket, goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-first-run",
    "--disable-gpu",
)


def find_program(root: Path, setting: str | None) -> str:
    if find_spec("playwright") is None:
        raise SourceError('`render` needs Playwright: install this package with its extra "browser"')
    if setting:
        if found := shutil.which(root / Path(setting).expanduser()) or shutil.which(setting):
            return str(found)
        raise SourceError(f'`browser` in settings.yaml names "{setting}", which is no program')
    if found := next(filter(None, map(shutil.which, _NAMES)), None):
        return found
    raise SourceError(
        "`render` needs Chromium or Chrome: install one on PATH, or name it as `browser` in settings.yaml"
    )


async def launch(playwright: "Playwright", program: str) -> "Browser":
    from playwright.async_api import Error

    try:
        return await playwright.chromium.launch(
            executable_path=program,
            args=_FLAGS,
            chromium_sandbox=os.geteuid() != 0,  # As root it does not start with one.
            env={name: value for name, value in os.environ.items() if _is_needed(name)},
        )
    except Error as error:
        reason = "its sandbox is not available here" if "sandbox" in error.message.lower() and os.geteuid() else None
        cause = reason or error.message.splitlines()[0]
        raise SourceError(f"{program} does not start ({cause}); name another as `browser` in settings.yaml") from None


def _is_needed(variable: str) -> bool:
    """The rest of the environment holds the project's secrets."""
    is_plain = variable in ("PATH", "HOME", "USER", "TMPDIR", "LANG")
    return is_plain or variable.startswith(("XDG_", "LC_", "FONTCONFIG_", "LD_", "SNAP", "CHROME_", "DBUS_"))
