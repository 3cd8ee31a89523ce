"""Finding things in Firefox, through Mozilla's Marionette."""

from marionette_driver import Wait

FIND = """return [...document.querySelectorAll(arguments[0])].find((e) =>
    (e.checkVisibility() || e.type === 'file') && e.textContent.includes(arguments[1]))"""


def find(firefox, selector, words=""):
    wait = Wait(firefox, 90)
    return wait.until(
        lambda _: firefox.execute_script(FIND, [selector, words]), message=selector + words
    )
