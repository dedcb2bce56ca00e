"""Headless Chromium, which can reach nothing but this machine."""

import os
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from lab import find_program, free_port

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1200,900",
]


@contextmanager
def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.ignore_local_proxy_environment_variables()
    # Chromium refuses to run as root with its sandbox.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    service = Service(find_program("chromedriver"), port=free_port())
    with webdriver.Chrome(service=service, options=options) as browser:
        yield browser


def texts(browser, selector):
    """The visible text of each match, read in one go so that a refresh cannot come between."""
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter((node) => node.checkVisibility()).map((node) => node.innerText)"""
    return browser.execute_script(script, selector)


def follow(browser, text):
    """Clicks the first visible link with this text. False if there is none."""
    script = """const link = [...document.links]
        .find((node) => node.checkVisibility() && node.innerText === arguments[0]);
        link?.click();
        return Boolean(link)"""
    return browser.execute_script(script, text)


def prefer_scheme(browser, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
