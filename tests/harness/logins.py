"""What the tests of Kafka's logins share."""

import os

from cryptography.hazmat.primitives import serialization


def made_up_aws_credentials(monkeypatch):
    """AWS's SDK sees these and nothing of this machine's, and never asks a metadata service."""
    for variable in [variable for variable in os.environ if variable.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    for variable in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(variable, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret")


def key_and_certificate(certificate, password=None):
    """One of trustme's as PEM, with its key in the only form that Java reads."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    text = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    return text + certificate.cert_chain_pems[0].bytes()


def serving(certificate, folder):
    """The properties of a broker that shows this certificate."""
    (folder / "broker.pem").write_bytes(key_and_certificate(certificate))
    return {"ssl.keystore.type": "PEM", "ssl.keystore.location": folder / "broker.pem"}
