"""Every route, against every role and against no account."""

import re

from fastapi.routing import iter_route_contexts

from domain.roles import AccountRole
from pipeline.web.gate import OPEN_PATHS
from pipeline.web.rendering import static_url
from pipeline.web.visit import NeedsRole


def least_role(dependant):
    roles = [dependant.call.role] if isinstance(dependant.call, NeedsRole) else []
    roles += filter(None, map(least_role, dependant.dependencies))
    return max(roles, key=list(AccountRole).index, default=None)


def routes(workbench):
    for route in iter_route_contexts(workbench.server.app.routes):
        if route.path not in ("/static", *OPEN_PATHS):
            for method in route.methods:
                yield method, re.sub(r"\{.*?\}", "x", route.path), least_role(route.dependant)


def test_every_route_against_every_role(small_graph, workbench):
    clients, nobody = {role: workbench.client(role) for role in AccountRole}, workbench.client()
    browser = workbench.signed_in("clinician")
    for method, path, least in routes(workbench):
        assert least, f"{path} names no role"
        assert least == AccountRole.CLINICIAN or not re.search("patient|risk", path), path

        refused = nobody.request(method, path)
        if path.startswith("/api"):
            assert refused.status_code == 401, path
        else:
            assert (refused.status_code, refused.headers["location"].partition("?")[0]) == (303, "/sign-in"), path
        if method != "GET":
            assert browser.request(method, path).status_code == 403, f"{path} needs no CSRF token"

        for role, client in clients.items():
            answer = client.request(method, path)
            assert (answer.status_code == 403) == (not role.includes(least)), (method, path, role)
            assert answer.status_code < 500, (method, path, role)
            assert answer.headers["cache-control"] == "no-store"
            assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_the_schema_describes_refusals_as_they_are_sent(workbench):
    client = workbench.client("viewer")
    schema = client.get("/api/openapi.json").json()
    answers = schema["paths"]["/api/entity"]["get"]["responses"]
    assert set(answers) == {"200", "4XX", "5XX"}
    name = answers["4XX"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    assert set(schema["components"]["schemas"][name]["required"]) == set(client.get("/api/entity").json())


def test_only_a_static_file_with_its_version_is_kept(workbench):
    client = workbench.client()
    assert client.get(static_url("suggest.js")).headers["cache-control"] == "max-age=86400"
    assert client.get("/static/common.js").headers["cache-control"] == "no-store"
