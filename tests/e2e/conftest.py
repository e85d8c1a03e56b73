"""One sandbox for each pytest worker and one stack for the whole run, emptied for each test."""

import json
from contextlib import ExitStack

import pytest

from harness import Cli, Function, Sandbox, Stack
from harness.names import FUNCTIONS, ROOT
from harness.processes import run
from harness.roles import Roles
from harness.site import Site
from harness.wire import function_label


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the marks.
def pytest_collection_modifyitems(items):
    """Keeps the stack's tests on one worker, since each worker would deploy its own."""
    for item in items:
        if "deployed_stack" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("stack"))


@pytest.fixture(scope="session")
def roles():
    return Roles((ROOT / "template.yaml").read_text())


@pytest.fixture(scope="session")
def running_sandbox(roles):
    """Ends by checking all that the functions called, between tests too.

    Each call is judged alone, so the workers' verdicts add up to that of the whole run.
    """
    with Sandbox.start() as sandbox:
        yield sandbox
    assert roles.lacking(sandbox.proxy.usage.since()) == [], "template.yaml must grant these"


@pytest.fixture(scope="session")
def deployed_site(running_sandbox):
    with Site.start(running_sandbox.aws) as site:
        yield site


@pytest.fixture(scope="session")
def deployed_stack(running_sandbox, deployed_site):
    """With the sites function. The demo deploys a stack without it."""
    stack = Stack(
        running_sandbox,
        (ROOT / "tests/demo/policy.yaml").read_text()
        + f"bigip: {json.dumps(deployed_site.policy)}\n",
        CreateSitesFunction="true",
        SiteSecretArns=deployed_site.secret_arn,
    )
    # The template cannot hold the label, since AWS reserves its variable.
    functions = running_sandbox.aws.client("lambda")
    for function in FUNCTIONS:
        name = stack.outputs[f"{function.title()}FunctionName"]
        environment = functions.get_function_configuration(FunctionName=name)["Environment"]
        variables = environment["Variables"] | function_label(function)
        functions.update_function_configuration(
            FunctionName=name, Environment={"Variables": variables}
        )
        updated = functions.get_waiter("function_updated")
        updated.wait(FunctionName=name, WaiterConfig={"Delay": 0.1, "MaxAttempts": 300})
    return stack


@pytest.fixture
def sandbox(running_sandbox, roles):
    """Fails a test in which a function calls what its role does not grant."""
    running_sandbox.reset()
    usage = running_sandbox.proxy.usage
    start = usage.mark()
    yield running_sandbox
    assert roles.lacking(usage.since(start)) == [], "template.yaml must grant these"


@pytest.fixture
def aws(sandbox):
    return sandbox.aws


@pytest.fixture
def proxy(sandbox):
    return sandbox.proxy


@pytest.fixture
def vpc(aws):
    return aws.create_vpc()


@pytest.fixture
def zone(aws, vpc):
    """The id of corp.example, private to `vpc`."""
    return aws.create_zone("corp.example", vpc)


@pytest.fixture
def cli(sandbox, tmp_path):
    return Cli(tmp_path)


@pytest.fixture
def function(sandbox):
    """`function("dns", policy)` starts that binary for the rest of the test."""
    with ExitStack() as started:
        yield lambda *args, **options: started.enter_context(Function.start(*args, **options))


@pytest.fixture
def stack(deployed_stack, deployed_site, zone):
    """The stack with the demo's policy and a site that is in step, and the policy's zone."""
    deployed_site.reset()
    deployed_stack.reset()
    yield deployed_stack
    assert deployed_stack.dead_letters() == 0


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """`signed` is for 127.0.0.1, from `authority`. The others are self-signed and name no host."""
    directory = tmp_path_factory.mktemp("certificates")
    leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    curve = "-newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for name, options in {
        "authority": f"{curve} -addext basicConstraints=critical,CA:TRUE",
        "signed": f"{curve} -CA authority.pem -CAkey authority.key {leaf}",
        "nameless": f"{curve} -addext basicConstraints=CA:FALSE",
        # Without extensions, OpenSSL 3.0 writes X.509 version 1.
        "ancient": "-newkey rsa:2048",
    }.items():
        files = f"-nodes -keyout {name}.key -out {name}.pem"
        request = f"req -x509 -config /dev/null -subj /CN={name} {files} {options}"
        run(["openssl", *request.split()], cwd=directory).check()
    return directory
