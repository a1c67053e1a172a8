"""The guard against a wrong mapping, which would copy a whole topic into dead letters."""

from collections import Counter

from stream_app.errors import BadInput
from stream_app.ingest.positions import Batch
from stream_app.inputs.changes import Decoded

FIRST_RECORDS = 1000


class Probation:
    """Holds a new namespace's batches back until one record has been understood."""

    def __init__(self) -> None:
        self.held: list[tuple[Batch, Decoded]] = []

    def hold(self, batch: Batch, decoded: Decoded) -> None:
        """Raises once the first thousand records have all been rejected."""
        self.held = [*(pair for pair in self.held if pair[0].claim.valid), (batch, decoded)]
        first_good = decoded.changes[0].offset if decoded.changes else batch.span.end
        messages = [reject.message for _, earlier in self.held[:-1] for reject in earlier.rejects]
        messages += [reject.message for reject in decoded.rejects if reject.record.offset < first_good]
        if len(messages) >= FIRST_RECORDS:
            ((commonest, _),) = Counter(messages).most_common(1)
            raise BadInput(
                f"The first {FIRST_RECORDS:,} records were all rejected, so the settings do not fit the topic. "
                f"No offset has moved. The commonest reason:\n{commonest}\n"
                "Try settings with pundit check. If those records really are bad, start with --accept-rejects."
            )
