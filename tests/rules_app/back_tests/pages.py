import html
import re


def asks(response):
    return "Before you enforce" in response.text


def confirmed(pages, response):
    """Presses Enforce on the page that shows a back-test first."""
    assert asks(response)
    form = response.text.partition('id="confirm"')[2].partition("</form>")[0]
    sent = {}
    for name, value in re.findall(r'name="([^"]*)" value="([^"]*)"', form):
        sent.setdefault(name, []).append(html.unescape(value))
    return pages.client.post(html.unescape(re.search(r'action="([^"]*)"', form)[1]), sent, follow=True)
