"""Fixtures that give each test an AWS account of its own, with an EKS cluster.

They need `slipway` on PATH and a running server: see docs/testing.md.
"""

import json
import os
import subprocess

import boto3
import pytest

CLUSTER = "test"


def slipway(*args):
    done = subprocess.run(["slipway", *args], capture_output=True, text=True)
    if done.returncode != 0:
        pytest.fail(done.stderr, pytrace=False)
    return done.stdout


@pytest.fixture
def account(monkeypatch):
    """Points this process and its children at a new account, and returns its id."""
    variables = json.loads(slipway("account", "create", "--cluster", CLUSTER, "--json"))
    for name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    yield variables["AWS_ACCOUNT_ID"]
    slipway("account", "delete", variables["AWS_ACCOUNT_ID"])


@pytest.fixture
def aws(account):
    """Makes a boto3 client, as in aws("eks")."""
    session = boto3.Session()
    # Before 1.28, boto3 ignores AWS_ENDPOINT_URL and would call AWS.
    return lambda service: session.client(service, endpoint_url=os.environ["AWS_ENDPOINT_URL"])


@pytest.fixture
def kubectl(account):
    """Runs kubectl as the cluster's administrator, and returns its output."""
    return lambda *args: subprocess.run(["kubectl", *args], check=True, stdout=subprocess.PIPE, text=True).stdout
