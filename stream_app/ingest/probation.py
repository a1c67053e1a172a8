"""The guard against a wrong mapping, which would copy a whole topic into dead letters."""

from collections import Counter
from itertools import takewhile

from stream_app.changes import tally
from stream_app.errors import BadInput
from stream_app.ingest.batch_writer import Part
from stream_app.ingest.claims import Claim

FIRST_RECORDS = 1000


class Probation:
    """Holds a new namespace's records back until one has been understood."""

    def __init__(self) -> None:
        self.held: list[Part] = []

    def hold(self, part: Part) -> None:
        self.held = [*(held for held in self.held if held.claim.valid), part]

    def tallies(self, claim: Claim) -> Counter[str]:
        return sum((tally(part.changes) for part in self.held if part.claim is claim), Counter())

    def require_hope(self) -> None:
        """Raises once the first thousand records have all been rejected."""
        outcomes = (outcome for part in self.held for outcome in part.changes["outcome"])
        rejected = sum(1 for _ in takewhile("rejected".__eq__, outcomes))
        if rejected >= FIRST_RECORDS:
            messages = Counter(reject.message for part in self.held for reject in part.rejects)
            ((commonest, _),) = messages.most_common(1)
            raise BadInput(
                f"The first {FIRST_RECORDS:,} records were all rejected, so the settings do not fit the topic. "
                f"No offset has moved. The commonest reason:\n{commonest}\n"
                "Try settings with pundit check. If those records really are bad, start with --accept-rejects."
            )
