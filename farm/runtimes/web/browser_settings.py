"""What makes each browser run WebGPU headless, on a chosen driver, and contact nobody."""

import json
import os
import sys
from pathlib import Path


def chromium_arguments(profile: Path, port: int, *, own_swiftshader: bool) -> list[str]:
    arguments = [
        "--headless",
        f"--user-data-dir={profile}",
        "--no-first-run",
        "--password-store=basic",
        "--use-mock-keychain",
        "--disable-extensions",
        "--disable-crash-reporter",
        "--enable-unsafe-webgpu",
        # It names the device, and gives timestamps at their full resolution.
        "--enable-webgpu-developer-features",
        "--enable-dawn-features=vulkan_enable_f16_on_nvidia",
        "--ignore-gpu-blocklist",
        # Hangs are for the job's deadline to end.
        "--disable-gpu-watchdog",
        "--disable-background-timer-throttling",
        "--disable-renderer-backgrounding",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        # What it still asks for goes to the page's server, which refuses it.
        f"--proxy-server=127.0.0.1:{port}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    if own_swiftshader:
        arguments += ["--use-webgpu-adapter=swiftshader"]
    elif sys.platform == "linux":
        arguments += ["--enable-gpu", "--use-angle=vulkan", "--enable-features=Vulkan", "--disable-vulkan-surface"]
    else:
        arguments += ["--enable-gpu"]
    if os.geteuid() == 0:
        # Its sandbox refuses to run as root.
        arguments += ["--no-sandbox"]
    return arguments


def firefox_arguments(profile: Path, port: int) -> list[str]:
    """Also writes its preferences into the profile."""
    preferences = {
        "dom.webgpu.enabled": True,
        "gfx.webgpu.ignore-blocklist": True,
        "dom.webgpu.wgpu-backend": "vulkan" if sys.platform == "linux" else "metal",
        "privacy.reduceTimerPrecision": False,
        "dom.min_timeout_value": 1,
        "dom.max_script_run_time": 0,
        # What it asks for goes to the page's server, which refuses it.
        "network.proxy.type": 1,
        **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
        **{f"network.proxy.{scheme}_port": port for scheme in ("http", "ssl")},
        "network.proxy.allow_bypass": False,
        "network.proxy.failover_direct": False,
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        # Work that a new profile would do while kernels are being timed.
        "browser.aboutwelcome.enabled": False,
        "browser.newtabpage.enabled": False,
        "browser.newtab.preload": False,
        "browser.preonboarding.enabled": False,
        "browser.shell.checkDefaultBrowser": False,
        "browser.startup.homepage_override.mstone": "ignore",
        "datareporting.policy.dataSubmissionEnabled": False,
        "datareporting.healthreport.uploadEnabled": False,
        "dom.ipc.processPrelaunch.enabled": False,
        "app.normandy.enabled": False,
    }
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    return ["--headless", "--no-remote", "--profile", str(profile)]
