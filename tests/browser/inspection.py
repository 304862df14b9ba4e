"""Looks at what a browser shows: for markup that came alive, and for what axe-core finds."""

from axe_playwright_python.base import AXE_SCRIPT

_WATCH = """
window.violated = [];
addEventListener("securitypolicyviolation", (event) => {
    violated.push(`${event.violatedDirective} ${event.blockedURI}`);
});
"""
_INJECTED = """() => [
    ...[...document.querySelectorAll(
        "x-planted, a[href^='javascript:'], body script, img:not(.brand *, [src^='/runs/'][src*='/images/'])"
    )]
        .map((element) => `injected into ${element.parentElement.cloneNode().outerHTML}`),
    ...violated.splice(0).map((what) => `policy violated: ${what}`),
]"""
_UNFOLD = """() => {
    for (const details of document.querySelectorAll("details")) details.open = true;
    for (const panel of document.querySelectorAll("[data-panel]")) panel.hidden = false;
}"""
_AXE = """async ([exclude, runOnly]) => {
    const options = { runOnly, resultTypes: ["violations"], preload: false, selectors: false };
    const { violations } = await axe.run({ exclude }, options);
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 200)}`));
}"""
# The other rules find the same in either scheme.
_OF_COLOUR = ["color-contrast", "link-in-text-block"]
_STANDARDS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


class Inspector:
    """`findings` has a line for each fault."""

    def __init__(self, browser, origin):
        self.origin, self.findings = origin, []
        self.context = browser.new_context(base_url=origin, viewport={"width": 1280, "height": 900})
        self.context.add_init_script(_WATCH + AXE_SCRIPT)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self._note([f"script error: {error}"]))
        self.page.on("request", self._check_origin)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()

    def visit(self, address, status=200, *, sidebar=False):
        response = self.page.goto(address)
        if response.status != status:
            self._note([f"status {response.status}"])
        if "default-src 'self'" not in response.headers.get("content-security-policy", ""):
            self._note(["no policy"])
        self.inspect(sidebar=sidebar)

    def inspect(self, *, sidebar=False):
        """The sidebar is the same everywhere, so axe reads it only when asked."""
        self.page.evaluate(_UNFOLD)
        self._note(self.page.evaluate(_INJECTED))
        left_out = [] if sidebar else [".sidebar"]
        for scheme, rules in (("dark", _OF_COLOUR), ("light", _STANDARDS)):
            self.page.emulate_media(color_scheme=scheme)
            self._note(f"{scheme} {found}" for found in self.page.evaluate(_AXE, [left_out, rules]))

    def _check_origin(self, request):
        if not request.url.startswith(f"{self.origin}/"):
            self._note([f"request to {request.url}"])

    def _note(self, faults):
        self.findings += [f"{self.page.url.removeprefix(self.origin)}: {fault}" for fault in faults]
