"""Where login tokens come from: an OIDC issuer, or AWS's signer for MSK."""

import ssl
from base64 import b64encode
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Annotated
from urllib.error import HTTPError, URLError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

import msgspec

from stream_app.errors import BadInput, Outage
from stream_app.settings.kafka import OAuth

TIMEOUT = 5.0
ANSWER_BYTES = 2**20
REASON_CHARACTERS = 300
# A signed token says 15 minutes, but ends with the role's credentials, which AWS may replace just 5 before their end.
MSK_TOKEN_SECONDS = 300


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    issued_at: float
    expires_at: float


class Grant(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_.~+/-]+=*\Z")]  # RFC 6750
    expires_in: Annotated[float, msgspec.Meta(ge=1, le=10**9)] = 60  # if the issuer does not say, renew often


class Refusal(msgspec.Struct):
    error: str
    error_description: str = ""


def oidc_token(oauth: OAuth, now: float) -> Token:
    """A token by the client credentials grant (RFC 6749, section 4.4)."""
    try:
        tls = ssl.create_default_context(cafile=oauth.ca_file)
    except OSError as error:
        raise BadInput(f"Cannot use kafka.oauth.ca_file {oauth.ca_file}: {error}") from None
    issuer = f"The token issuer at {str(oauth.token_url).partition('?')[0]}"
    try:
        with urlopen(_token_request(oauth), timeout=TIMEOUT, context=tls) as response:
            grant = msgspec.json.decode(response.read(ANSWER_BYTES), type=Grant, strict=False)
    except HTTPError as error:
        advice = "Check the kafka.oauth settings." if error.code < 500 else "Check that it is up."
        raise Outage(f"{issuer} refused a token: {_reason(error, oauth)}. {advice}") from None
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        setting = "ca_file" if isinstance(cause, ssl.SSLCertVerificationError) else "token_url"
        raise Outage(f"{issuer} cannot be reached: {cause}. Check it, and kafka.oauth.{setting}.") from None
    except ValueError as error:
        raise Outage(f"{issuer} gave no token: {error}. Check kafka.oauth.token_url.") from None
    return Token(grant.access_token, now, now + grant.expires_in)


def _token_request(oauth: OAuth) -> Request:
    form = {"grant_type": "client_credentials", "scope": oauth.scope, "audience": oauth.audience}
    body = urlencode({name: value for name, value in form.items() if value})
    request = Request(str(oauth.token_url), body.encode(), {"Accept": "application/json", "User-Agent": "pundit"})
    login = f"{quote_plus(str(oauth.client_id))}:{quote_plus(str(oauth.client_secret))}"
    request.add_unredirected_header("Authorization", f"Basic {b64encode(login.encode()).decode()}")
    return request


def _reason(response: HTTPError, oauth: OAuth) -> str:
    """The status with the issuer's own words, less the secret if it quotes that."""
    try:
        refusal = msgspec.json.decode(response.read(ANSWER_BYTES), type=Refusal)
    except OSError, HTTPException, ValueError:
        return f"HTTP {response.code}"
    words = ": ".join(filter(None, [refusal.error, refusal.error_description]))
    secret = str(oauth.client_secret)
    words = words.replace(secret, "***").replace(quote_plus(secret), "***")
    return f"HTTP {response.code}, {' '.join(words.split())[:REASON_CHARACTERS].rstrip('.')}"


def msk_token(region: str, now: float) -> Token:
    """A token signed with the credentials that AWS's SDK finds."""
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise BadInput("AWS_MSK_IAM needs AWS's signer. In the project's folder: pip install '.[msk]'") from None
    try:
        value, _ = generate_auth_token(region)
    except AttributeError:  # how the signer fails when there are none
        raise Outage(
            "Found no AWS credentials for MSK. Give this host a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID."
        ) from None
    except (BotoCoreError, ClientError, OSError, ValueError) as error:
        raise Outage(f"Cannot sign a token for MSK: {error}. Check the AWS credentials.") from None
    return Token(value, now, now + MSK_TOKEN_SECONDS)
