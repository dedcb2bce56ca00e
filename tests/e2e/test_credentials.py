"""TLS and authentication, towards the upstream and towards callers."""

import base64
import shutil
import ssl
import time
from dataclasses import asdict

import pytest

from lab import eventually
from lab.certificates import Authority
from middlebox import Middlebox
from workload import equal_pods, is_refused, signal

GUARDED = "sum(queue)"
PAGES = ["/", "/metrics", "/api/v1/explain?query=total", "/api/v1/query?query=total"]
CALLER = {"Authorization": "Bearer secret-of-caller"}


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def assert_keeps_secrets(freshet, *encoded, headers={}):
    """Every secret in this file starts with "secret-"."""
    shown = [freshet.request("GET", page, headers=headers).body.decode() for page in PAGES]
    for text in (*shown, freshet.log):
        for secret in ("secret-", "PRIVATE KEY", *encoded):
            assert secret not in text


def await_refusal(freshet, *words):
    eventually(
        lambda: freshet.poll("total", headers=CALLER),
        lambda now: is_refused(now) and all(word in now.error for word in words),
    )


def await_answers(freshet):
    since = time.time()
    for query in ("total", GUARDED):
        eventually(
            lambda: freshet.poll(query, headers=CALLER),
            lambda now: now.value == 30 and (now.origin or 0) > since,
        )


@pytest.fixture
def prometheus(lab, fleet):
    equal_pods(fleet)
    return lab.prometheus(fleet)


@pytest.fixture
def authority(lab):
    return Authority(lab.folder, "right")


def tls_front(lab, certificate, directives):
    front = lab.nginx(
        f"""ssl_certificate {certificate.cert_file};
        ssl_certificate_key {certificate.key_file};
        {directives}""",
        listen="ssl",
    )
    return f"https://{front.address}"


def test_a_wrong_ca_token_or_tenant_is_named_and_can_be_put_right(lab, prometheus, authority):
    url = tls_front(lab, authority.issue("front"), f"""
        if (!-f {lab.folder}/$http_x_scope_orgid.tenant) {{ return 403 "no such tenant"; }}
        if ($http_authorization !~ "^Bearer (.*)") {{ return 401; }}
        if (!-f {lab.folder}/$1.valid) {{ return 401 "$http_authorization: $http_x_key expired"; }}
        location / {{ proxy_pass {prometheus.url}; }}""")
    ca, token = lab.folder / "ca", lab.folder / "token"
    shutil.copy(Authority(lab.folder, "wrong").ca_file, ca)
    token.write_text("secret-first\n")
    (lab.folder / "secret-first.valid").touch()
    upstream = {
        "urls": [url],
        "tls_config": {"ca_file": str(ca)},
        "authorization": {"credentials_file": str(token)},
        "http_headers": {"X-Scope-OrgID": {"values": ["team"]}, "X-Key": {"secrets": ["secret-k"]}},
    }
    config = {"upstream": upstream, "server": {"bearer_tokens": ["secret-of-caller"]}}
    freshet = lab.freshet(config={**config, "log_level": "debug"}, signals=[signal()])

    await_refusal(freshet, "certificate")
    assert "certificate" in freshet.poll(GUARDED, headers=CALLER).error
    shutil.copy(authority.ca_file, ca)
    await_refusal(freshet, "403", "tenant")
    assert freshet.poll(GUARDED, headers=CALLER).status == 403
    (lab.folder / "team.tenant").touch()
    await_answers(freshet)

    (lab.folder / "secret-first.valid").rename(lab.folder / "secret-second.valid")
    await_refusal(freshet, "401", "expired")
    for prefix in ("", "/raw"):
        lent = freshet.poll(GUARDED, prefix=prefix, headers=CALLER)
        assert lent.status == 401 and b"secret-" not in lent.body
    assert_keeps_secrets(freshet, headers=CALLER)
    token.write_text("secret-second\n")
    await_answers(freshet)

    for query in ("total", GUARDED):
        assert freshet.poll(query, headers={**CALLER, "X-Scope-OrgID": "other"}).status == 403
    assert_keeps_secrets(freshet, headers=CALLER)


def test_an_anonymous_caller_is_lent_nothing(lab, prometheus, authority):
    password = basic("freshet", "secret-password")
    by_password = lab.nginx(f"""
        if ($http_authorization != "{password}") {{ return 401; }}
        location / {{ proxy_pass {prometheus.url}; }}""")
    by_certificate = tls_front(lab, authority.issue("front", "DNS:metrics.test"), f"""
        ssl_client_certificate {authority.ca_file};
        ssl_verify_client optional;
        if ($ssl_client_verify != SUCCESS) {{ return 401; }}
        location / {{ proxy_pass {prometheus.url}; }}""")
    tls = {"ca_file": authority.ca_file, **asdict(authority.issue("freshet"))}
    basic_auth = {"username": "freshet", "password": "secret-password"}
    upstreams = [
        {"urls": [by_certificate], "tls_config": {**tls, "server_name": "metrics.test"}},
        {"urls": [by_password.url], "basic_auth": basic_auth},
    ]
    for upstream in upstreams:
        config = {"upstream": upstream, "log_level": "debug"}
        freshet = lab.freshet(config=config, signals=[signal()])
        freshet.await_value("total", 30)
        for prefix in ("", "/raw"):
            for path in [
                "query?query=sum(queue)",
                "query_range?query=queue&start=0&end=1&step=1",
                "series?match[]=queue",
                "labels",
                "label/instance/values",
                "metadata",
                "rules",
            ]:
                assert freshet.get(f"{prefix}/api/v1/{path}").status == 401, path
        assert b"pod-0" not in freshet.get("/api/v1/explain", {"query": GUARDED}).body
        assert_keeps_secrets(freshet, password.split()[1])

    # A caller's own credentials serve that caller, and what the guard learns stays with them.
    own = freshet.poll(GUARDED, headers={"Authorization": password})
    assert own.value == 30 and own.origin
    assert freshet.poll(GUARDED).status == 401
    assert_keeps_secrets(freshet, password.split()[1])

    # Neither an unknown authority nor another name passes, unless verification is switched off.
    own_certificate = {key: tls[key] for key in ("cert_file", "key_file")}
    for settings in (own_certificate, tls, {**own_certificate, "insecure_skip_verify": True}):
        upstream = {"urls": [by_certificate], "tls_config": settings}
        freshet = lab.freshet(config={"upstream": upstream}, signals=[signal()])
        if "insecure_skip_verify" in settings:
            freshet.await_value("total", 30)
        else:
            await_refusal(freshet, "certificate")


def test_a_redirect_is_never_followed(lab):
    with Middlebox(lab.nginx("return 200;")) as elsewhere:
        front = lab.nginx(f"return 307 {elsewhere.url}$request_uri;")
        upstream = {"urls": [front.url], "authorization": {"credentials": "secret-token"}}
        server = {"bearer_tokens": ["secret-of-caller"]}
        freshet = lab.freshet(config={"upstream": upstream, "server": server}, signals=[signal()])

        await_refusal(freshet, "307", "redirect")
        for prefix in ("", "/raw"):
            assert freshet.poll(GUARDED, prefix=prefix, headers=CALLER).status != 200
        assert not elsewhere.requests


def test_callers_prove_themselves_by_token_password_or_certificate(lab, prometheus, authority):
    tls = asdict(authority.issue("freshet"))
    token = lab.folder / "token"
    token.write_text("secret-in-file\n")
    server = {
        "tls_config": tls,
        "bearer_tokens": ["secret-of-caller"],
        "bearer_token_files": [str(token)],
        "basic_auth_users": [{"username": "keda", "password": "secret-password"}],
    }

    def statuses(freshet, authorization=None):
        headers = {"Authorization": authorization} if authorization else {}
        paths = ["/metrics", "/api/v1/query?query=vector(1)", "/raw/api/v1/labels"]
        return {freshet.request("GET", path, headers=headers).status for path in paths}

    with Middlebox(prometheus) as box:
        upstream = {"urls": [box.url], "authorization": {"credentials": "secret-upstream"}}
        config = {"upstream": upstream, "remote_write": True, "log_level": "debug"}
        freshet = lab.freshet(
            config={**config, "server": server}, signals=[signal()], tls=authority.trust()
        )
        await_answers(freshet)
        for proof in ("Bearer secret-in-file", basic("keda", "secret-password")):
            assert statuses(freshet, proof) == {200}
        for proof in (
            None, "Bearer secret-of", "Bearer secret-upstream", basic("x", "secret-password")
        ):
            assert statuses(freshet, proof) == {401}
        assert freshet.poll("total").status == 401
        assert freshet.request("POST", "/api/v1/write", b"").status == 401
        assert [freshet.get(path).status for path in ("/-/healthy", "/-/ready")] == [200, 200]

        token.write_text("secret-rotated\n")
        eventually(lambda: statuses(freshet, "Bearer secret-rotated") == {200})
        assert statuses(freshet, "Bearer secret-in-file") == {401}
        assert_keeps_secrets(freshet, headers=CALLER)
        freshet.stop()

        server = {"tls_config": {**tls, "client_ca_file": authority.ca_file}}
        freshet = lab.freshet(config={**config, "server": server}, tls=authority.trust())
        assert freshet.get("/-/healthy").status == 200
        assert statuses(freshet) == {401}
        freshet.tls = authority.trust(authority.issue("keda"))
        assert statuses(freshet) == {200}
        freshet.tls = authority.trust(Authority(lab.folder, "wrong").issue("keda"))
        try:
            assert statuses(freshet) == {401}
        except (ssl.SSLError, ConnectionError):
            pass  # refused in the handshake

        # No caller's proof went on, and every caller that got through was lent the credentials.
        sent = {each.headers["Authorization"] for each in box.requests}
        assert sent == {"Bearer secret-upstream"}
