"""The static stage's collectors, apart from those for dependencies."""

from dataclasses import replace

from sentinel_gate.verify.instructions.stage import INSTRUCTIONS
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.static import worker
from sentinel_gate.verify.static.code_checks import CODE
from sentinel_gate.verify.static.data_handling import DATA_HANDLING
from sentinel_gate.verify.static.declaration import DECLARATION
from sentinel_gate.verify.static.secrets.check import SECRETS
from sentinel_gate.verify.static.secrets.collect import Secrets


def _secrets_beside_the_analysis(run: Run) -> Secrets:
    run.shared(worker.start)
    return SECRETS.collect(run)


SOURCE_COLLECTORS = (replace(SECRETS, collect=_secrets_beside_the_analysis), INSTRUCTIONS, CODE)
MANIFEST_COLLECTORS = (DECLARATION, DATA_HANDLING)
