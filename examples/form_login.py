"""Crawl a site as a logged-in user, by filling in its login form.

Name `log_in` as the downloader's session factory, and set LOGIN_URL, LOGIN_USER and LOGIN_PASSWORD in
the downloader's environment. Change the two field names to those of the site's form.
"""

import os

import lxml.html
import requests

USER_FIELD = "username"
PASSWORD_FIELD = "password"


def log_in(session: requests.Session) -> requests.Session:
    """The crawler passes a session that keeps to the crawl's proxy, address guard and trusted authorities."""
    page = session.get(os.environ["LOGIN_URL"])
    page.raise_for_status()
    form = login_form(page)
    if form is None:
        raise RuntimeError(f"the login page has no form with a field named {PASSWORD_FIELD}")
    # The form's own values carry its CSRF token.
    fields = dict(form.form_values())
    fields[USER_FIELD] = os.environ["LOGIN_USER"]
    fields[PASSWORD_FIELD] = os.environ["LOGIN_PASSWORD"]
    answer = session.post(form.action or page.url, data=fields, headers={"Referer": page.url})
    answer.raise_for_status()
    if login_form(answer) is not None:
        raise RuntimeError("the site asked for the password again")
    return session


def login_form(page: requests.Response) -> lxml.html.FormElement | None:
    if not page.content.strip():
        return None
    forms = lxml.html.document_fromstring(page.content, base_url=page.url).forms
    return next((form for form in forms if PASSWORD_FIELD in form.inputs), None)
