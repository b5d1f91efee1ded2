"""The server's half of `static/sending.js`, which sends a form without leaving its page."""

from flask import Blueprint, Response, request

blueprint = Blueprint("sending", __name__)


@blueprint.after_app_request
def leave_the_redirect_to_the_script(response: Response) -> Response:
    """A script cannot read a redirect, and following it would use up the next page's notices."""
    if response.status_code in (302, 303) and "X-Sent-By-Script" in request.headers:
        response.status_code = 204
    return response
