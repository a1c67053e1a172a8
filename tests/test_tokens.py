"""Getting and renewing the tokens that log in to Kafka. tests/kafka/test_oauth.py takes them to a broker."""

import hashlib
import hmac
import json
import sys
from base64 import urlsafe_b64decode
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
import trustme

from stream_app.errors import BadInput, Outage
from stream_app.kafka.connection import aiokafka_options, client_config
from stream_app.kafka.issuers import Token, msk_token, oidc_token
from stream_app.kafka.tokens import Tokens
from stream_app.settings.kafka import Kafka, OAuth
from tests.harness.issuer import SECRET, Issuer
from tests.harness.logins import made_up_aws_credentials


class Timeline:
    """Tokens that last 100 seconds, on a clock that the test moves."""

    def __init__(self):
        self.now = 0
        self.failure = None
        self.asked_at = []
        self.tokens = Tokens(self._issue, lambda: self.now)

    def _issue(self, now):
        self.asked_at.append(now)
        if self.failure:
            raise self.failure
        return Token(f"from {now}", now, now + 100)

    def token_at(self, now):
        self.now = now
        return self.tokens.current().value


def test_a_token_is_renewed_halfway_through_its_life():
    timeline = Timeline()
    assert [timeline.token_at(now) for now in (0, 49, 50, 99)] == ["from 0", "from 0", "from 50", "from 50"]


@pytest.mark.parametrize("failure", [Outage("It is down."), BadInput("It is down.")])
def test_the_old_token_serves_until_it_expires_and_the_issuer_is_asked_once_a_second(failure, caplog):
    timeline = Timeline()
    timeline.token_at(0)
    timeline.failure = failure
    assert {timeline.token_at(now) for now in (60, 60.5, 61, 99.5)} == {"from 0"}
    with pytest.raises(Outage, match="It is down"):
        timeline.token_at(100)
    timeline.failure = None
    assert (timeline.token_at(101), timeline.tokens.problem) == ("from 101", None)
    assert timeline.asked_at == [0, 60, 61, 99.5, 101]
    assert caplog.messages == ["Cannot renew the login to Kafka. It is down."]


@pytest.fixture
def issuer():
    with Issuer() as issuer:
        yield issuer


async def test_both_clients_get_one_token_with_its_extensions(issuer):
    oauth = OAuth(**issuer.settings(scope="read write", audience="api://kafka", extensions="cluster=a=1, pool=b"))
    kafka = Kafka("127.0.0.1:1", security_protocol="SASL_SSL", sasl_mechanism="OAUTHBEARER", oauth=oauth)
    token, expires_at, _, extensions = client_config(kafka)["oauth_cb"](None)
    provider = aiokafka_options(kafka)["sasl_oauth_token_provider"]
    assert [token] == [await provider.token()] == issuer.tokens
    assert extensions == provider.extensions() == {"cluster": "a=1", "pool": "b"}
    assert expires_at <= issuer.last_expiry
    assert issuer.forms == [{"grant_type": "client_credentials", "scope": "read write", "audience": "api://kafka"}]


@pytest.mark.parametrize(("fields", "lifetime"), [({"expires_in": 900}, 900), ({"expires_in": "3599"}, 3599), ({}, 60)])
def test_the_lifetime_of_a_token(issuer, fields, lifetime):
    issuer.answer = 200, json.dumps({"access_token": "abc"} | fields)
    assert oidc_token(OAuth(**issuer.settings()), 1000) == Token("abc", 1000, 1000 + lifetime)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, r"refused a token: HTTP 401, invalid_client: No secret \*\*\* is known. Check the kafka.oauth"),
        ((503, "<html>"), "refused a token: HTTP 503. Check that it is up"),
        ((400, '{"error": "invalid_scope", "error_description": "a\\r\\nb."}'), r"invalid_scope: a b\. Check"),
        ((200, "<html>"), "gave no token"),
        ((200, '{"id_token": "hunter2"}'), "gave no token: .*access_token"),
        ((200, '{"access_token": "hunter2\\u0001"}'), "gave no token"),
        ((200, '{"access_token": "hunter2", "expires_in": 0}'), "gave no token: .*expires_in"),
    ],
)
def test_an_answer_without_a_usable_token(issuer, answer, message):
    issuer.answer = answer
    with pytest.raises(Outage, match=message) as raised:
        oidc_token(OAuth(**issuer.settings(client_secret="hunter2")), 0)
    assert "hunter2" not in str(raised.value)


def test_an_issuer_with_a_private_authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Issuer(authority.issue_cert("127.0.0.1")) as issuer:
        with pytest.raises(Outage, match=r"certificate verify failed.*kafka\.oauth\.ca_file"):
            oidc_token(OAuth(**issuer.settings()), 0)
        with pytest.raises(BadInput, match=r"Cannot use kafka\.oauth\.ca_file"):
            oidc_token(OAuth(**issuer.settings(ca_file=str(tmp_path / "absent.pem"))), 0)
        token = oidc_token(OAuth(**issuer.settings(ca_file=str(tmp_path / "ca.pem"))), 0)
    assert [token.value] == issuer.tokens


def test_an_issuer_that_is_down_is_named_without_the_query_of_its_url():
    stopped = Issuer()
    with pytest.raises(Outage, match=f"{stopped.url} cannot be reached: .*refused") as raised:
        oidc_token(OAuth(**stopped.settings(token_url=f"{stopped.url}?key=hunter2")), 0)
    assert not [secret for secret in ("hunter2", SECRET) if secret in str(raised.value)]


def signature_v4(host, query, secret):
    """Of a presigned GET, by the steps in AWS's guide "Create a signed AWS API request"."""
    scope = query["X-Amz-Credential"].partition("/")[2]
    canonical_query = urlencode(sorted(query.items()), quote_via=quote)
    request = "\n".join(["GET", "/", canonical_query, f"host:{host}\n", "host", hashlib.sha256().hexdigest()])
    text = "\n".join(["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope, hashlib.sha256(request.encode()).hexdigest()])
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def test_an_msk_token_is_a_signed_request_to_connect(monkeypatch):
    made_up_aws_credentials(monkeypatch)
    kafka = Kafka("127.0.0.1:1", security_protocol="SASL_SSL", sasl_mechanism="AWS_MSK_IAM", aws_region="eu-north-1")
    token, *_ = client_config(kafka)["oauth_cb"](None)
    url = urlsplit(urlsafe_b64decode(token + "==").decode())
    query = dict(parse_qsl(url.query))
    assert (url.hostname, query["Action"]) == ("kafka.eu-north-1.amazonaws.com", "kafka-cluster:Connect")
    assert query["X-Amz-Credential"] == f"made-up-id/{query['X-Amz-Date'][:8]}/eu-north-1/kafka-cluster/aws4_request"
    del query["User-Agent"]  # added after signing
    assert query.pop("X-Amz-Signature") == signature_v4(url.hostname, query, "made-up-secret")


@pytest.mark.parametrize(
    ("unset", "message"),
    [
        (["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "Found no AWS credentials"),
        (["AWS_SECRET_ACCESS_KEY"], "Cannot sign a token for MSK: Partial credentials"),
    ],
)
def test_msk_without_credentials(monkeypatch, unset, message):
    made_up_aws_credentials(monkeypatch)
    for variable in unset:
        monkeypatch.delenv(variable)
    with pytest.raises(Outage, match=message):
        msk_token("eu-north-1", 0)


def test_msk_without_the_extra(monkeypatch):
    made_up_aws_credentials(monkeypatch)
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer.MSKAuthTokenProvider", None)
    kafka = Kafka("127.0.0.1:1", security_protocol="SASL_SSL", sasl_mechanism="AWS_MSK_IAM", aws_region="us-east-2")
    with pytest.raises(BadInput, match=r"pip install '\.\[msk\]'"):
        client_config(kafka)
