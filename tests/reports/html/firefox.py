"""A page in Firefox, with the few of Playwright's methods that the tests for both browsers use.

Playwright drives only its own build of Firefox. Marionette, Mozilla's driver, takes any.
"""

import socket
from contextlib import contextmanager

from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

_KEYS = {"Shift": Keys.SHIFT, "Tab": Keys.TAB, "Enter": Keys.RETURN, "ArrowLeft": Keys.ARROW_LEFT}
# Each process that Firefox starts takes about a second.
_FEW_PROCESSES = {
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.tabs.remote.separatePrivilegedContentProcess": False,
    "browser.newtab.preload": False,
    "browser.newtabpage.enabled": False,
    "extensions.webextensions.remote": False,
    "network.process.enabled": False,
}


@contextmanager
def running(program, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = str(folder / "firefox.log")
    driver = Marionette(
        bin=program, port=port, headless=True, gecko_log=log, workspace=str(folder), prefs=_FEW_PROCESSES
    )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.quit(in_app=False, clean=True)


class FirefoxPage:
    def __init__(self, driver, url, viewport):
        self._driver = driver
        self.keyboard = self.mouse = self
        wider, taller = self.evaluate("() => [outerWidth - innerWidth, outerHeight - innerHeight]")
        driver.set_window_rect(width=viewport["width"] + wider, height=viewport["height"] + taller)
        driver.navigate(url)

    def evaluate(self, function, argument=None):
        return self._driver.execute_script(f"return ({function})(arguments[0])", [argument], sandbox=None)

    def click(self, x, y):
        mouse = self._driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(int(x), int(y)).click().perform()

    def press(self, chord):
        keys, keyboard = [_KEYS[name] for name in chord.split("+")], self._driver.actions.sequence("key", "keyboard")
        for key in keys:
            keyboard.key_down(key)
        for key in reversed(keys):
            keyboard.key_up(key)
        keyboard.perform()
