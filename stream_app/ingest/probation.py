"""The guard against a wrong mapping, which would copy a whole topic into dead letters."""

from collections import Counter
from typing import NamedTuple

from stream_app.errors import BadInput
from stream_app.ingest.claims import Claim
from stream_app.ingest.dead_letters import size_of
from stream_app.ingest.fetched import Span
from stream_app.inputs.changes import Decoded

FIRST_RECORDS = 1000
FIRST_BYTES = 128 * 2**20  # all that is held is in memory


class Held(NamedTuple):
    claim: Claim
    span: Span
    decoded: Decoded


class Probation:
    """Holds a new namespace's records back until one has been understood."""

    def __init__(self) -> None:
        self.held: list[Held] = []

    def hold(self, claim: Claim, span: Span, decoded: Decoded) -> None:
        """Raises once the first thousand records, or fewer very large ones, have all been rejected."""
        self.held = [*(held for held in self.held if held.claim.valid), Held(claim, span, decoded)]
        rejected = {reject.record.offset for reject in decoded.rejects}
        first_good = next((record.offset for record in span.records if record.offset not in rejected), span.end)
        messages = [reject.message for held in self.held[:-1] for reject in held.decoded.rejects]
        messages += [reject.message for reject in decoded.rejects if reject.record.offset < first_good]
        size = sum(size_of(record) for held in self.held[:-1] for record in held.span.records)
        if len(messages) >= FIRST_RECORDS or size >= FIRST_BYTES:
            ((commonest, _),) = Counter(messages).most_common(1)
            raise BadInput(
                f"The first {min(len(messages), FIRST_RECORDS):,} records were all rejected, so the settings do not "
                f"fit the topic. No offset has moved. The commonest reason:\n{commonest}\n"
                "Try settings with pundit check. If those records really are bad, start with --accept-rejects."
            )
